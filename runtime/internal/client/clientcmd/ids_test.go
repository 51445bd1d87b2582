package clientcmd

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/samples"
)

var storedIDs = stampedIDs{samples.IDs{Column: "customer", Texts: []string{"007", "Süd"}}, [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}}

func TestAFileOfIDsOfVersion1(t *testing.T) {
	file, err := os.ReadFile("testdata/v1/ids")
	ids, readErr := readIDs("testdata/v1/ids")
	var again bytes.Buffer
	servetest.Must(t, errors.Join(err, readErr, ids.write(&again)))
	if !reflect.DeepEqual(ids, storedIDs) || !bytes.Equal(again.Bytes(), file) {
		t.Errorf("read %v, and wrote %s", ids, &again)
	}
	for old, damaged := range map[string]string{"v1": "v2", "0e0f": "0e", "0001": "zz01", "customer": "", "]}": ""} {
		path := filepath.Join(t.TempDir(), "ids")
		servetest.Must(t, os.WriteFile(path, bytes.Replace(file, []byte(old), []byte(damaged), 1), 0o600))
		if _, err := readIDs(path); err == nil {
			t.Errorf("the file passes with %q for %q", damaged, old)
		}
	}
}

func TestStampedRequestsOfVersion2(t *testing.T) {
	p := servetest.Model(servetest.Spec()).Program
	file, err := os.ReadFile("testdata/v2/requests")
	servetest.Must(t, err)
	requests, err := p.NewMessageReader(bytes.NewReader(file))
	servetest.Must(t, err)
	request, err := requests.Next()
	servetest.Must(t, err)
	var again bytes.Buffer
	out := p.NewMessageWriter(&again)
	servetest.Must(t, errors.Join(out.Write(request), out.Close()))
	if request.Stamp() != storedIDs.stamp || !bytes.Equal(again.Bytes(), file) {
		t.Errorf("the stamp is %x, or the file is written differently now", request.Stamp())
	}
}
