"""Decide what a run shows: a plan and its results go in, and a verdict comes out. No I/O.

Read it in this order, from one number to the whole gate. docs/statistics.md has the formulas.

    terms         what each suite must show
    pairing       both arms' scores, lined up by case
    interval      the interval around the mean difference
    signs         the tests of signs and ranks that back it up
    schedule      when to look, and when to give up
    rule          what a look decides
    slices        the same for each value of a field
    metric_trial  one metric, round by round
    suite_trial   one suite: which rounds can be used
    trial         all suites: which round is needed next, and when to stop
    far_worse     the cases that a pass still names
    summary       the rows and reasons of a finished trial
    confirmation  the terms of a confirmation, and what its outcome means
    holdout       what a confirmation gives out
    verdict       the document
"""
