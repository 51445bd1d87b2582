package access

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const token = "0123456789abcdef"

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "TOKEN", token)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFaultyListIsNamedWithoutItsTokens(t *testing.T) {
	for text, want := range map[string]string{
		``: "must be JSON", `null`: "must be JSON", `[] []`: "must be JSON", `{"a": "TOKEN"}`: "must be JSON",
		`[{"name": "a", "token": "TOKEN", "qouta": 1}]`:   "client 1: its only fields are",
		`[{"name": "a", "token": "TOKEN", "quota": "1"}]`: "client 1: a quota is a whole number",
		"[\n{},\n]":                                                               "breaks at line 3",
		`[{"name": "a b", "token": "TOKEN"}]`:                                     "client 1: a name is",
		`[{"name": "a", "token": "short"}]`:                                       "client 1: a token is",
		`[{"name": "a", "token": "TOKEN", "quota": 0}]`:                           "at least 1",
		`[{"name": "a", "token": "TOKEN", "per": "1h"}]`:                          "period of a quota",
		`[{"name": "a", "token": "TOKEN", "quota": 1, "per": "day"}]`:             "period of a quota",
		`[{"name": "a", "token": "TOKEN"}, {"name": "b", "token": "TOKEN"}]`:      "client 2: its name or its token",
		`[{"name": "a", "token": "TOKEN"}, {"name": "a", "token": "TOKENTOKEN"}]`: "client 2: its name or its token",
		"[" + strings.Repeat(" ", MaxListBytes) + "]":                             "larger than",
	} {
		_, _, err := ReadFile(write(t, filepath.Join(t.TempDir(), "clients.json"), text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("%.80s gives %v, want %q", text, err, want)
		}
	}
}

func TestOfAFaultyEditOnlyARevocationTakesEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		path := write(t, filepath.Join(t.TempDir(), "clients.json"), `[{"name": "a", "token": "TOKEN", "quota": 5, "per": "1h"}]`)
		f, err := OpenFile(path, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		after := func(text string) (Client, bool) {
			write(t, path, text)
			time.Sleep(rereadAfter)
			return f.Find(token)
		}
		const faulty = `[{"name": "b", "token": "TOKEN"},]`
		after(faulty)
		if c, _ := after(faulty); c != (Client{"a", 5, time.Hour}) || strings.Count(log.String(), "keeping the old list") != 1 {
			t.Errorf("it finds %+v, and logs %s", c, &log)
		}
		for _, step := range []struct {
			text   string
			serves bool
		}{{"", true}, {"", false}, {faulty, true}, {`[{"name": "b", "token": "TOKEN2"},]`, false}, {"\ufeff[{\"name\": \"a\", \"token\": \"TOKEN\"}]\r\n", true}, {"[]", false}} {
			if _, found := after(step.text); found != step.serves {
				t.Errorf("after %q the token serves: %t", step.text, found)
			}
		}
		if got := strings.Count(log.String(), "every listed client is revoked"); got != 2 {
			t.Errorf("the log tells of %d revocations of all, want 2: %s", got, &log)
		}
	})
}

func TestAQuotaStartsAgainOnlyWithItsPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "usage.json")
		hourly, once := Client{"a", 5, time.Hour}, Client{"b", 2, 0}
		spend := func(c Client, samples int, refusal string) {
			t.Helper()
			// Each call is after a restart.
			l, err := OpenLedger(path)
			if err != nil {
				t.Fatal(err)
			}
			allowed := l.Allows(c, samples)
			if err := l.Spend(c, samples); (err == nil) != (refusal == "") || (allowed == nil) != (err == nil) || err != nil && !strings.HasSuffix(err.Error(), refusal) {
				t.Errorf("%d samples of %s give %v, want %q", samples, c.Name, err, refusal)
			}
			if err := l.Save(); err != nil {
				t.Fatal(err)
			}
		}
		spend(hourly, 4, "")
		spend(once, 2, "")
		time.Sleep(20 * time.Minute)
		spend(hourly, 2, "starts again in 40m0s")
		spend(hourly, 1, "")
		time.Sleep(40 * time.Minute)
		spend(hourly, 5, "")
		spend(once, 1, "its quota of 2 samples")
	})
}

func TestStoredUsageStillOpens(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "usage.json"), `{"hecc_usage": 1, "clients": {"a": {"since": "2026-01-31T12:00:00Z", "samples": 3}}}`)
	if l, err := OpenLedger(path); err != nil || l.Allows(Client{Name: "a", Quota: 4}, 1) != nil || l.Allows(Client{Name: "a", Quota: 4}, 2) == nil {
		t.Errorf("it has not 3 samples: %v", err)
	}
	if _, err := OpenLedger(write(t, path, `{"hecc_usage": 1`)); err == nil {
		t.Error("a damaged file gives every quota anew")
	}
}
