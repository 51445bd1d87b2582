package clientcmd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/samples"
)

func TestAListOfJobsOfVersion1(t *testing.T) {
	t.Run("plain", func(t *testing.T) { wantStoredList(t, "testdata/v1/jobs", samples.IDs{}) })
	t.Run("with ids", func(t *testing.T) { wantStoredList(t, "testdata/v1/jobs_with_ids", storedIDs.IDs) })
}

func wantStoredList(t *testing.T, path string, wantIDs samples.IDs) {
	p := servetest.Model(servetest.Spec()).Program
	file, err := os.ReadFile(path)
	sk, secretErr := readSecret(p, "testdata/v1/secret")
	servetest.Must(t, errors.Join(err, secretErr))
	list, ids, err := readJobList(bytes.NewReader(file), p, sk)
	servetest.Must(t, err)
	if fmt.Sprint(list) != "[sample 1 sample 2]" || list[0].job != nil || list[1].job.ID() != "0123456789abcdef0123456789abcdef" {
		t.Errorf("the list is %v", list)
	}
	if !reflect.DeepEqual(ids, wantIDs) {
		t.Errorf("the ids are %v", ids)
	}
	var again bytes.Buffer
	if servetest.Must(t, writeJobList(&again, p, sk, list, ids)); !bytes.Equal(again.Bytes(), file) {
		t.Error("the list is written differently now")
	}
	for i := range file {
		if _, _, err := readJobList(bytes.NewReader(file[:i]), p, sk); err == nil {
			t.Errorf("the first %d bytes pass for a list", i)
		}
	}
}
