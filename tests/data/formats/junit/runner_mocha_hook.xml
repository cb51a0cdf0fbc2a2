<testsuite name="Mocha Tests" tests="6" failures="0" errors="3" skipped="0" timestamp="Sat, 26 Dec 2026 10:46:07 GMT" time="0.058">
<testcase classname="cart" name="adds" file="/example/mocha/cart.js" time="0"/>
<testcase classname="cart" name="rounds" file="/example/mocha/cart.js" time="0.002"><failure>1 == 2

      + expected - actual

      -1
      +2
      
AssertionError [ERR_ASSERTION]: 1 == 2</failure></testcase>
<testcase classname="cart" name="throws" file="/example/mocha/cart.js" time="0.001"><failure>not written
Error: not written</failure></testcase>
<testcase classname="cart" name="settles" file="/example/mocha/cart.js" time="0"/>
<testcase classname="cart" name="later" file="/example/mocha/cart.js" time="0"><skipped/></testcase>
<testcase classname="cart" name="&#x22;after all&#x22; hook for &#x22;later&#x22;" file="/example/mocha/cart.js" time="0.005"><failure>connection leaked
Error: connection leaked</failure></testcase>
<testcase classname="cart" name="adds" file="/example/mocha/tax.js" time="0"/>
</testsuite>
