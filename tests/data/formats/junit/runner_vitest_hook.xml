<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="8" failures="3" errors="0" time="0.068504334">
    <testsuite name="cart.test.mjs" timestamp="2026-12-26T10:46:03.320Z" hostname="example" tests="7" failures="3" errors="0" skipped="1" time="0.059071397">
        <testcase classname="cart.test.mjs" name="cart &gt; adds" time="0.009499823">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; settles" time="0.029177832">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; rounds" time="0.011308906">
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
        <testcase classname="cart.test.mjs" name="cart &gt; twin" time="0.001289859">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ cart.test.mjs:9:32
            </failure>
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; twin" time="0.000242525">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart" time="0.058077192">
            <failure message="connection leaked" type="Error">
Error: connection leaked
 ❯ cart.test.mjs:4:46
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="tax.test.mjs" timestamp="2026-12-26T10:46:03.574Z" hostname="example" tests="1" failures="0" errors="0" skipped="0" time="0.009432937">
        <testcase classname="tax.test.mjs" name="adds" time="0.007223496">
        </testcase>
    </testsuite>
</testsuites>
