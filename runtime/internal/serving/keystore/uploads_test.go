package keystore

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/jobs"
)

func anything(io.Reader) error { return nil }

// uploading is a file of two parts on its way into a store with one place.
type uploading struct {
	*Store
	t    *testing.T
	id   Upload
	file []byte
}

func newUploading(t *testing.T) *uploading {
	u := &uploading{t: t, file: make([]byte, jobs.PartBytes+1000)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(u.file)
	u.id = Upload{sha256.Sum256(u.file), "owner"}
	u.open(t.TempDir())
	return u
}

func (u *uploading) open(dir string) {
	var err error
	u.Store, err = Open(dir, Limits{Sets: 1, SetBytes: 1 << 30, Retention: 48 * time.Hour})
	u.want(nil, err)
}

func (u *uploading) want(want, got error) {
	u.t.Helper()
	if !errors.Is(got, want) {
		u.t.Fatalf("got %v, want %v", got, want)
	}
}

func (u *uploading) put(index int) error {
	return u.PutPart(anyone, u.id, index, io.NewSectionReader(bytes.NewReader(u.file), int64(index)*jobs.PartBytes, jobs.PartBytes), anything)
}

func (u *uploading) wantParts(want int) {
	u.t.Helper()
	if got := u.Parts(u.id); got != want {
		u.t.Fatalf("%d parts have arrived, want %d", got, want)
	}
}

func (u *uploading) finish() {
	u.t.Helper()
	u.want(nil, u.Finish(anyone, u.id, 2, anything))
	if stored, err := os.ReadFile(u.path(u.id.Name)); err != nil || !bytes.Equal(stored, u.file) || !u.Touch(u.id.Name) {
		u.t.Fatalf("the keys are not stored as sent: %v", err)
	}
}

func TestARestartCostsOnlyTheShortPart(t *testing.T) {
	u := newUploading(t)
	u.want(nil, errors.Join(u.put(0), u.put(0), u.put(1)))
	u.open(u.dir)
	u.want(jobs.ErrBadUpload, u.Finish(anyone, u.id, 2, anything))
	u.wantParts(1)
	u.want(nil, u.put(1))
	u.finish()
	u.want(nil, errors.Join(u.put(1), u.Finish(anyone, u.id, 2, anything)))
}

func TestAPartThatWasCutOffLeavesNoTrace(t *testing.T) {
	u := newUploading(t)
	u.want(nil, u.put(0))
	longer := io.MultiReader(bytes.NewReader(make([]byte, 3*writeSize)), iotest.ErrReader(io.ErrClosedPipe))
	u.want(io.ErrClosedPipe, u.PutPart(anyone, u.id, 1, longer, anything))
	u.wantParts(1)
	u.want(nil, u.put(1))
	u.finish()
}

func TestANewConnectionTakesOverFromOneThatHangs(t *testing.T) {
	u := newUploading(t)
	r, w := io.Pipe()
	old := make(chan error)
	go func() { old <- u.PutPart(anyone, u.id, 0, r, anything) }()
	_, err := w.Write([]byte("the start of a part"))
	u.want(nil, errors.Join(err, u.put(0), u.put(1), w.Close()))
	u.want(errOvertaken, <-old)
	u.finish()
}

func TestAnAbandonedUploadMakesWayAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUploading(t)
		u.want(nil, u.put(0))
		u.id.Owner = "another"
		time.Sleep(time.Minute)
		u.want(FullError{1, idleUpload - time.Minute}, u.put(0))
		time.Sleep(idleUpload)
		u.want(nil, u.put(0))

		time.Sleep(abandonedUpload - time.Second)
		u.want(nil, u.Expire())
		u.wantParts(1)
		time.Sleep(time.Second)
		u.want(nil, u.Expire())
		if files, err := os.ReadDir(u.dir); err != nil || len(files) > 0 {
			t.Errorf("the store holds %v: %v", files, err)
		}
	})
}

var anyone = Sender{Disk: atomicfile.Ungated}
