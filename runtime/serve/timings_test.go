package serve_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/serve"
)

func TestTimingsComeOnlyOnRequestAndLeaveTheAnswerAlone(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		e.Layer("/fc/Gemm")
		y := e.Linear(0, in[0])
		e.Layer("/rest")
		e.Add(y, e.Drop(in[0], 0))
		return []*runtime.Value{y}
	}
	s := start(t, m, serve.Config{Enclave: "simulated"})
	client := servetest.NewClient(t, m.Program)
	s.want(http.StatusCreated, "", "PUT", protocol.Keys+client.Name.String(), client.Keys)
	message, err := m.Program.Encrypt(client.Secret, [][]float64{{1, 2}})
	must(t, err)
	file, err := protocol.Encode(m.Program, message)
	must(t, err)

	ask := func(version string) (record, response []byte, receiptLength int) {
		request, err := http.NewRequestWithContext(t.Context(), "POST", "https://"+s.address+protocol.Evaluate+client.Name.String(), bytes.NewReader(file))
		must(t, err)
		request.Header.Set("Hecc-Timings", version)
		answer, err := s.http.RoundTrip(request)
		must(t, err)
		body, err := io.ReadAll(answer.Body)
		must(t, errors.Join(err, answer.Body.Close()))
		length, _ := strconv.Atoi(answer.Header.Get("Hecc-Timings-Length"))
		receiptLength, err = strconv.Atoi(answer.Header.Get(protocol.ReceiptLength))
		must(t, err)
		return body[:length], body[length : len(body)-receiptLength], receiptLength
	}
	text, response, receiptLength := ask("1")
	for _, version := range []string{"", "2"} {
		if none, plain, _ := ask(version); len(none) > 0 || !bytes.Equal(plain, response) || receiptLength == 0 {
			t.Errorf("asking for version %q gives timings, or asking for 1 changes the response or loses the receipt", version)
		}
	}
	var record struct {
		Spans []struct {
			Depth      int
			Kind, Name string
		}
	}
	must(t, json.Unmarshal(text, &record))
	var got []string
	for _, span := range record.Spans {
		got = append(got, fmt.Sprintf("%d %s%s", span.Depth, span.Kind, span.Name))
	}
	want := []string{"0 wait", "0 load keys", "0 layer/fc/Gemm", "1 linear", "0 layer/rest", "1 drop", "1 add"}
	if !slices.Equal(got, want) {
		t.Errorf("the spans are %q, want %q", got, want)
	}
	if held := s.load()["memory"]; held < len(client.Keys) {
		t.Errorf("the server holds %d bytes, which is less than its keys", held)
	}
}
