<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="2" time="0.307" timestamp="2026-12-26T11:09:20.916026+00:00" hostname="example"><testcase classname="test_rerun" name="test_settles" time="0.004" /><testcase classname="test_rerun" name="test_settles" time="0.001" /><testcase classname="test_rerun" name="test_never" time="0.001" /><testcase classname="test_rerun" name="test_never" time="0.001"><failure message="assert False">@pytest.mark.flaky(reruns=1)
&gt;   def test_never(): assert False
                      ^^^^^^^^^^^^
E   assert False

test_rerun.py:7: AssertionError</failure></testcase></testsuite></testsuites>