//go:build unix

package clientcmd_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestIDsReachTheResultsAndNotTheServer(t *testing.T) {
	prepare(t)
	must(t, os.WriteFile("x.csv", []byte("customer,a,b\nfirst-customer,1,2\n007,99,99\n"), 0o600))
	wantIDs := func(line string) {
		t.Helper()
		want := regexp.MustCompile(`^sample 1:  customer = "first-customer"  y = \[6 1\]\nsample 2:  customer = "007"  flagged`)
		if out := run(t, line, 3, "flagged 1 of 2"); !want.MatchString(out) {
			t.Errorf("%s printed:\n%s", line, out)
		}
	}
	const encrypt = "client encrypt --secret secret --input x.csv --id customer"
	refused(t, encrypt+" --output x.ct", 2, "go together")
	run(t, encrypt+" --ids one --limit 1 --output x.ct", 0, "")
	run(t, encrypt+" --ids ids --output x.ct", 3, "")
	if strings.Contains(folder(t)["x.ct"], "customer") {
		t.Error("the requests hold an id")
	}
	run(t, eval+"--input x.ct --output y.ct", 0, "")
	wantIDs("client decrypt --secret secret --input y.ct --ids ids")
	refused(t, "client decrypt --secret secret --input y.ct --ids one --output y.csv", 1, "ids of 1 sample, but y.ct holds 2")
	refused(t, "client decrypt --secret secret --input y.ct --ids x.csv", 1, "not a file of ids")

	server := asClient + launch(t, serveLine).address
	wantIDs("client infer --keys keys --input x.csv --id customer" + server)
	run(t, "client submit --keys keys --input x.csv --id customer --jobs jobs"+server, 3, "submitted 1 sample")
	wantIDs("client fetch --jobs jobs" + server)
}
