<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Mocha Tests" time="0.023" tests="6" failures="2" skipped="1">
  <testsuite name="Root Suite" timestamp="2026-12-26T10:46:07" tests="0" time="0.000" failures="0">
  </testsuite>
  <testsuite name="cart" timestamp="2026-12-26T10:46:07" tests="5" file="/example/mocha/cart.js" time="0.016" failures="2">
    <testcase name="cart adds" time="0.000" classname="adds">
    </testcase>
    <testcase name="cart rounds" time="0.006" classname="rounds">
      <failure message="1 == 2" type="AssertionError"><![CDATA[AssertionError [ERR_ASSERTION]: 1 == 2

      + expected - actual

      -1
      +2
      ]]></failure>
    </testcase>
    <testcase name="cart throws" time="0.001" classname="throws">
      <failure message="not written" type="Error"><![CDATA[Error: not written]]></failure>
    </testcase>
    <testcase name="cart settles" time="0.000" classname="settles">
    </testcase>
  </testsuite>
  <testsuite name="cart" timestamp="2026-12-26T10:46:07" tests="1" file="/example/mocha/tax.js" time="0.000" failures="0">
    <testcase name="cart adds" time="0.000" classname="adds">
    </testcase>
  </testsuite>
</testsuites>