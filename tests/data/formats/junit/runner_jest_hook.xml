<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="3" errors="0" time="2.01">
  <testsuite name="undefined" errors="0" failures="3" skipped="1" timestamp="2026-12-26T10:45:46" time="0.727" tests="7">
    <testcase classname=" handles empty input" name=" handles empty input" time="0.008">
    </testcase>
    <testcase classname=" adds" name=" adds" time="0.001">
    </testcase>
    <testcase classname=" rounds" name=" rounds" time="0.023">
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
    <testcase classname="totals twin" name="totals twin" time="0.018">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname="totals twin" name="totals twin" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="pool" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:45:47" time="0.332" tests="1">
    <testcase classname="pool opens" name="pool opens" time="0.02">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: connection leaked\n    at Object.&lt;anonymous&gt; (/example/jest/hook.test.js:1:71)\n    at Promise.finally.completed (/example/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)\n    at new Promise (&lt;anonymous&gt;)\n    at callAsyncCircusFn (/example/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)\n    at _callCircusHook (/example/node_modules/jest-circus/build/jestAdapterInit.js:1136:40)\n    at _runTestsForDescribeBlockOnce (/example/node_modules/jest-circus/build/jestAdapterInit.js:1039:7)\n    at _runTestsForDescribeBlock (/example/node_modules/jest-circus/build/jestAdapterInit.js:824:5)\n    at _runTestsForDescribeBlockOnce (/example/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)\n    at _runTestsForDescribeBlock (/example/node_modules/jest-circus/build/jestAdapterInit.js:824:5)\n    at run (/example/node_modules/jest-circus/build/jestAdapterInit.js:789:3)\n    at runAndTransformResultsToJestFormat (/example/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)\n    at jestAdapter (/example/node_modules/jest-circus/build/runner.js:111:19)\n    at runTestInternal (/example/node_modules/jest-runner/build/index.js:247:16)\n    at runTest (/example/node_modules/jest-runner/build/index.js:315:7)&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:45:47" time="0.316" tests="2">
    <testcase classname=" handles empty input" name=" handles empty input" time="0.002">
    </testcase>
    <testcase classname=" settles" name=" settles" time="0.005">
    </testcase>
  </testsuite>
</testsuites>