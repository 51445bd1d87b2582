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
	run(t, encrypt+" --ids ids --output x.ct", 3, "")
	if strings.Contains(folder(t)["x.ct"], "customer") {
		t.Error("the requests hold an id")
	}
	run(t, eval+"--input x.ct --output y.ct", 0, "")
	wantIDs("client decrypt --secret secret --input y.ct --ids ids")
	run(t, "client decrypt --secret secret --input y.ct", 3, "flagged 1 of 2")
	must(t, os.WriteFile("short", []byte(strings.Replace(folder(t)["ids"], `,"007"`, "", 1)), 0o600))
	refused(t, "client decrypt --secret secret --input y.ct --ids short --output y.csv", 1, "ids of 1 sample, but y.ct holds 2")
	refused(t, "client decrypt --secret secret --input y.ct --ids x.csv", 1, "not a file of ids")

	server := asClient + launch(t, serveLine).address
	wantIDs("client infer --keys keys --input x.csv --id customer" + server)
	run(t, "client submit --keys keys --input x.csv --id customer --jobs jobs"+server, 3, "submitted 1 sample")
	wantIDs("client fetch --jobs jobs" + server)
}

func TestIDsFitOnlyTheResponsesToTheirOwnRequests(t *testing.T) {
	prepare(t)
	must(t, os.WriteFile("x.csv", []byte("a,b\n1,2\n"), 0o600))
	run(t, "client encrypt --secret secret --input x.csv --output x.ct", 0, "")
	run(t, eval+"--input x.ct --output nobody.ct", 0, "")
	for _, name := range []string{"ann", "bob"} {
		must(t, os.WriteFile("x.csv", []byte("id,a,b\n"+name+",1,2\n"), 0o600))
		run(t, "client encrypt --secret secret --input x.csv --id id --output x.ct --ids "+name, 0, "")
		run(t, eval+"--input x.ct --output "+name+".ct", 0, "")
	}
	const decrypt = "client decrypt --secret secret --ids ann --input "
	if out := run(t, decrypt+"ann.ct", 0, ""); out != `sample 1:  id = "ann"  y = [6 1]`+"\n" {
		t.Errorf("printed %s", out)
	}
	for _, responses := range []string{"bob.ct", "nobody.ct"} {
		refused(t, decrypt+responses+" --output y.csv", 1, "other requests than those whose ids are in ann")
	}
}
