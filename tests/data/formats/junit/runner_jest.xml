<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="3" errors="0" time="3.431">
  <testsuite name="undefined" errors="0" failures="3" skipped="1" timestamp="2026-12-26T10:45:41" time="1.845" tests="7">
    <testcase classname=" handles empty input" name=" handles empty input" time="0.003">
    </testcase>
    <testcase classname=" adds" name=" adds" time="0">
    </testcase>
    <testcase classname=" rounds" name=" rounds" time="0.012">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname=" later" name=" later" time="0">
      <skipped/>
    </testcase>
    <testcase classname=" some day" name=" some day" time="0">
    </testcase>
    <testcase classname="totals throws" name="totals throws" time="0">
      <failure>Error: not written</failure>
    </testcase>
    <testcase classname="totals twin" name="totals twin" time="0.019">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname="totals twin" name="totals twin" time="0.012">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:45:43" time="0.422" tests="2">
    <testcase classname=" handles empty input" name=" handles empty input" time="0.02">
    </testcase>
    <testcase classname=" settles" name=" settles" time="0.026">
    </testcase>
  </testsuite>
  <testsuite name="pool" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:45:43" time="0.425" tests="1">
    <testcase classname="pool opens" name="pool opens" time="0.01">
    </testcase>
  </testsuite>
</testsuites>