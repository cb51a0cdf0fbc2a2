<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="8" failures="3" errors="0" time="2.088">
  <testsuite name="undefined" errors="0" failures="3" skipped="1" timestamp="2026-12-26T10:45:50" time="0.641" tests="7">
    <testcase classname=" handles empty input" name=" handles empty input" time="0.007">
    </testcase>
    <testcase classname=" adds" name=" adds" time="0.007">
    </testcase>
    <testcase classname=" rounds" name=" rounds" time="0.015">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname=" later" name=" later" time="0">
      <skipped/>
    </testcase>
    <testcase classname=" some day" name=" some day" time="0">
    </testcase>
    <testcase classname="totals throws" name="totals throws" time="0.001">
      <failure>Error: not written</failure>
    </testcase>
    <testcase classname="totals twin" name="totals twin" time="0.033">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname="totals twin" name="totals twin" time="0">
    </testcase>
  </testsuite>
  <testsuite name="pool" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:45:50" time="0.271" tests="1">
    <testcase classname="pool opens" name="pool opens" time="0.011">
    </testcase>
  </testsuite>
</testsuites>