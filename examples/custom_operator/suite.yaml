plugins: [pre_emphasis.py]
ops: [PreEmphasis]
cases: 100
