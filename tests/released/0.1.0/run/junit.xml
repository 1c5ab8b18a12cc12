<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="kernelrig">
<testsuite name="board" tests="3" failures="1" errors="0" skipped="0">
<testcase classname="board.FILL" name="FILL-s5-0000"></testcase>
<testcase classname="board.FILL" name="FILL-s5-0001"><failure type="mismatch" message="mismatch: 1 of 300 elements differ (1 bit) in output 0 of step 0; first at [299]: expected -1558947609 (0xa31458e7), got -1575724825 (0xa21458e7); only the last element">mismatch: 1 of 300 elements differ (1 bit) in output 0 of step 0; first at [299]: expected -1558947609 (0xa31458e7), got -1575724825 (0xa21458e7); only the last element
dtype=int32, index_type=int32, rank=1, dim_0=300, invokes=1, constant_dims=True, constant_value=False, value_values=bits</failure></testcase>
<testcase classname="board.FILL" name="FILL-s5-0002"></testcase>
</testsuite>
</testsuites>
