package keystore

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

func nameOf(file string) protocol.Digest { return sha256.Sum256([]byte(file)) }

func whole(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }

func withFourPlaces(t *testing.T, dir string) *Store {
	s, err := Open(dir, Limits{Sets: 4, SetBytes: 1 << 30, Retention: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// putAll returns the files that were taken. A file's first letter is its sender, and "-" has no name.
func putAll(t *testing.T, s *Store, files string) string {
	var stored []string
	for file := range strings.FieldsSeq(files) {
		if err := s.Put(Sender{strings.Trim(file[:1], "-"), atomicfile.Ungated}, nameOf(file), strings.NewReader(file), whole); err == nil {
			stored = append(stored, file)
		} else if !errors.As(err, new(FullError)) {
			t.Fatal(err)
		}
	}
	return strings.Join(stored, " ")
}

func TestAClientThatFillsTheStoreMakesWayForOthers(t *testing.T) {
	s := withFourPlaces(t, t.TempDir())
	stored := putAll(t, s, "a1 a2 a3 a4 a5 b1 b2 b3 -1")
	if stored != "a1 a2 a3 a4 b1 b2 -1" || s.Len() != 4 || s.Touch(nameOf("a1")) || !s.Touch(nameOf("a4")) || !s.Touch(nameOf("b2")) {
		t.Errorf("it took %v, and has %d", stored, s.Len())
	}
}

func TestSetsWithoutANameMakeWayOnlyForNamedClients(t *testing.T) {
	s := withFourPlaces(t, t.TempDir())
	if stored := putAll(t, s, "-1 -2 -3 -4 -5 a1"); stored != "-1 -2 -3 -4 a1" {
		t.Errorf("it took %v", stored)
	}
	if stored := putAll(t, withFourPlaces(t, s.dir), "-6 b1"); stored != "b1" {
		t.Errorf("after a restart it took %v", stored)
	}
}

func TestHeldSetsStayAndLeaveRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withFourPlaces(t, t.TempDir())
		putAll(t, s, "a1 a2 a3 a4")
		var releases []func()
		for i, file := range []string{"a1", "a2", "a3", "a3", "a4"} {
			release, err := s.Hold(nameOf(file))
			if releases = append(releases, release); (err == nil) != (i < 4) {
				t.Fatalf("holding %s gives %v", file, err)
			}
		}
		if stored := putAll(t, s, "b1 b2"); stored != "b1" || s.Touch(nameOf("a4")) {
			t.Errorf("it took %v", stored)
		}
		if full, _ := errors.AsType[FullError](s.hasRoom(Sender{Name: "c"})); full.Wait != time.Second {
			t.Errorf("a newcomer is told to wait for %v", full.Wait)
		}
		time.Sleep(2 * time.Hour)
		s.Touch(nameOf("b1"))
		if stored := putAll(t, s, "c1"); stored != "" {
			t.Error("a set that is held made way after its retention")
		}
		releases[0]()
		if stored := putAll(t, s, "c1"); stored != "c1" || s.Touch(nameOf("a1")) {
			t.Error("a set that was released did not make way")
		}
	})
}

func TestUploadsThatStallAfterAPartLeaveRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withFourPlaces(t, t.TempDir())
		as := func(name string) Sender { return Sender{name, func(work func() error) error { return work() }} }
		for i := range 4 {
			stalled, rest := io.Pipe()
			defer rest.CloseWithError(io.ErrUnexpectedEOF)
			go func() {
				_ = s.Put(as("slow"), protocol.Digest{byte(i)}, io.MultiReader(bytes.NewReader(make([]byte, jobs.PartBytes)), stalled), whole)
			}()
			synctest.Wait()
		}
		if err := s.Put(as("other"), sha256.Sum256([]byte("keys")), strings.NewReader("keys"), whole); err != nil {
			t.Error(err)
		}
	})
}
