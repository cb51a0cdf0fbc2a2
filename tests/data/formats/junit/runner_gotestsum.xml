<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="3" errors="0" time="5.824050">
	<testsuite tests="5" failures="3" time="0.018000" name="example.com/toy/a" timestamp="2026-12-26T10:50:35Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/toy/a" name="TestRounds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRounds&#xA;    a_test.go:9: no&#xA;--- FAIL: TestRounds (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/toy/a" name="TestSettles" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSettles&#xA;    a_test.go:10: first try&#xA;--- FAIL: TestSettles (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/toy/a" name="TestRounds" time="0.010000">
			<failure message="Failed" type="">=== RUN   TestRounds&#xA;    a_test.go:9: no&#xA;--- FAIL: TestRounds (0.01s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/toy/a" name="TestAdds" time="0.000000"></testcase>
		<testcase classname="example.com/toy/a" name="TestSettles" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.031000" name="example.com/toy/b" timestamp="2026-12-26T10:50:35Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/toy/b" name="TestAdds" time="0.000000"></testcase>
	</testsuite>
</testsuites>