<testsuite name="Mocha Tests" tests="6" failures="0" errors="2" skipped="1" timestamp="Sat, 26 Dec 2026 10:46:05 GMT" time="0.033">
<testcase classname="cart" name="adds" file="/example/mocha/cart.js" time="0.001"/>
<testcase classname="cart" name="rounds" file="/example/mocha/cart.js" time="0.018"><failure>1 == 2

      + expected - actual

      -1
      +2
      
AssertionError [ERR_ASSERTION]: 1 == 2</failure></testcase>
<testcase classname="cart" name="throws" file="/example/mocha/cart.js" time="0"><failure>not written
Error: not written</failure></testcase>
<testcase classname="cart" name="settles" file="/example/mocha/cart.js" time="0"/>
<testcase classname="cart" name="later" file="/example/mocha/cart.js" time="0"><skipped/></testcase>
<testcase classname="cart" name="adds" file="/example/mocha/tax.js" time="0"/>
</testsuite>
