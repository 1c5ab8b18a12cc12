<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="kernelrig" time="0.010">
<testsuite name="board" tests="3" failures="0" errors="0" skipped="1" time="0.010">
<testcase classname="board.FILL" name="FILL-s5-0000" time="0.0061"></testcase>
<testcase classname="board.FILL" name="FILL-s5-0001" time="0.0019"><skipped message="known failure: The last byte is flipped.">mismatch: 1 of 300 elements differ (1 bit) in output 0 of step 0; first at [299]: expected -1558947609 (0xa31458e7), got -1575724825 (0xa21458e7); only the last element</skipped></testcase>
<testcase classname="board.FILL" name="FILL-s5-0002" time="0.0017"></testcase>
</testsuite>
</testsuites>
