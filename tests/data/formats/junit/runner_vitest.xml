<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="7" failures="2" errors="0" time="0.074463429">
    <testsuite name="cart.test.mjs" timestamp="2026-12-26T10:45:58.295Z" hostname="example" tests="6" failures="2" errors="0" skipped="1" time="0.063273376">
        <testcase classname="cart.test.mjs" name="cart &gt; adds" time="0.000944782">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; settles" time="0.049277312">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; rounds" time="0.010365406">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ cart.test.mjs:7:39
            </failure>
            <failure message="expected 1 to be 3 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 3 // Object.is equality

- Expected
+ Received

- 3
+ 1

 ❯ cart.test.mjs:7:63
            </failure>
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; twin" time="0.000833683">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ cart.test.mjs:9:32
            </failure>
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; twin" time="0.000139762">
        </testcase>
    </testsuite>
    <testsuite name="tax.test.mjs" timestamp="2026-12-26T10:45:58.394Z" hostname="example" tests="1" failures="0" errors="0" skipped="0" time="0.011190053">
        <testcase classname="tax.test.mjs" name="adds" time="0.001598287">
        </testcase>
    </testsuite>
</testsuites>
