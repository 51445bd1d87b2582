package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry/telemetrytest"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/testmodels"
)

// deep turns a point and squashes it, so often that the program must bootstrap.
func deep(t testing.TB) *model {
	return compile(t, "deep", func(m *model) (string, error) {
		const layers, cos, sin = 12, 0.96, 0.72
		source := testmodels.New(1)
		x, a, b := source.Input("x", 1, 2), 0.5, -0.25
		m.inputs = [][][]float64{{{a, b}}}
		for i := range layers {
			x = x.Then("MatMul", source.Floats([]float64{cos, sin, -sin, cos}, 2, 2)).Named(fmt.Sprint("/turn", i)).Then("Tanh").Named(fmt.Sprint("/squash", i))
			a, b = math.Tanh(cos*a-sin*b), math.Tanh(sin*a+cos*b)
		}
		m.expected = [][][]float64{{{a, b}}}
		if err := os.MkdirAll(m.dir+"-source", 0o777); err != nil {
			return "", err
		}
		return source.Output("y", x).Save(m.dir + "-source")
	})
}

func (p *part) scrape() []byte {
	p.t.Helper()
	response, err := http.Get("http://" + p.await(process.MetricsListens) + "/metrics")
	must(p.t, err)
	text, err := io.ReadAll(response.Body)
	must(p.t, errors.Join(err, response.Body.Close()))
	return text
}

func TestTelemetryOfARealInference(t *testing.T) {
	if testing.Short() {
		t.Skip("builds generated code, and bootstraps")
	}
	t.Parallel()
	collector, c := telemetrytest.NewCollector(t), newCluster(t, deep(t), 1)
	c.flags = append(c.flags, "--metrics", anyPort)
	c.env = []string{"OTEL_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.HTTP}
	gateway := c.gateway()
	client := c.client(gateway)

	// The job waits, since there is no worker yet. The second is cut short, to be refused and logged.
	request := client.requestFile(0)
	for number, file := range [][]byte{request, request[:len(request)/2]} {
		client.expect(http.StatusAccepted, "PUT", submitPath(number, client.name, file), file)
	}
	client.expect(http.StatusNotFound, "GET", jobPath(9), nil)
	gatewayScrape := gateway.scrape()
	telemetrytest.WantMetrics(t, telemetrytest.ParseMetrics(t, gatewayScrape), map[string]float64{
		"hecc_queue_waiting_jobs": 2, "hecc_queue_running_jobs": 0, "hecc_jobs_submitted_total": 2, `hecc_refusals_total{code="unknown_job"}`: 1,
		`hecc_http_requests_total{route="PUT /v1/jobs/{id}", status="202"}`: 2,
	})

	const serverToken = "only-the-worker-has-this-token"
	tokenFile := writeFile(t, "token", serverToken)
	server := c.generatedServer("--token-file", tokenFile)
	c.env = []string{"OTEL_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.GRPC, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}
	worker := c.worker(server.address, "--server-token-file", tokenFile)
	worker.awaitText(`"outcome":"done"`)
	worker.awaitText(`"outcome":"failed"`)
	result := client.expect(http.StatusOK, "GET", jobPath(0)+"/result", nil).body
	must(t, client.verifyFile(0, result))
	keys, err := os.ReadFile(client.keys.Name())
	must(t, err)
	workerScrape := worker.scrape()
	checkWorkerMetrics(t, telemetrytest.ParseMetrics(t, workerScrape), c.model.compiled.IR(), len(keys))

	for _, p := range []*part{worker, gateway} {
		p.Interrupt()
		p.exits(0, "draining")
	}
	trace := checkTrace(t, collector.Paths(), c.model.compiled.IR())
	for _, p := range []*part{worker, gateway} {
		for line := range strings.Lines(p.Log()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("the %s logs %q", p.Name, line)
			}
		}
		if ids := fmt.Sprintf(`"job_id":"%032x","trace_id":%q`, 0, trace); !strings.Contains(p.Log(), ids) {
			t.Errorf("the log of the %s lacks %s", p.Name, ids)
		}
	}

	reported := slices.Concat(collector.Raw(), gatewayScrape, workerScrape, []byte(gateway.Log()+worker.Log()+server.Log()))
	// Every file names its program, which is no secret.
	shown := piecesOf(bytes.ReplaceAll(reported, []byte(c.model.program.Spec().ID), nil))
	for name, secret := range map[string][]byte{
		"keys": keys, "input": request, "result": result,
		"credential": []byte(client.secret.Credential()), "clients' token": []byte(token), "server's token": []byte(serverToken),
	} {
		if shown.anyOf(secret) {
			t.Errorf("a span, a metric or a log holds some of the %s", name)
		}
	}
	for _, format := range []string{"%s", "%x", "%X"} {
		if leak := fmt.Appendf(nil, "a="+format, result[5001:5033]); !piecesOf(leak).anyOf(result) {
			t.Errorf("the search would miss a leak by %s", format)
		}
	}
	if !piecesOf(base64.StdEncoding.AppendEncode([]byte("a"), result[5001:5033])).anyOf(result) {
		t.Error("the search would miss a leak in base64")
	}
}

func checkWorkerMetrics(t *testing.T, got map[string]float64, program *he.Program, keyBytes int) {
	want := map[string]float64{
		`hecc_job_attempts_total{outcome="done"}`: 1, `hecc_job_attempts_total{outcome="failed"}`: 1, "hecc_job_retries_total": 0,
		`hecc_job_latency_seconds_count{outcome="done"}`: 1, "hecc_job_wait_seconds_count": 2, "hecc_jobs_running": 0,
		`hecc_key_cache_lookups_total{result="miss"}`: 1, `hecc_key_cache_lookups_total{result="hit"}`: 1, "hecc_key_cache_evictions_total": 0,
		"hecc_key_cache_sets": 1, "hecc_key_cache_bytes": float64(keyBytes), "hecc_server_up": 1, "hecc_server_loaded_key_sets": 1,
	}
	for _, v := range program.Values[len(program.Spec.Inputs):] {
		kind := strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", v.Op), "*he."))
		want[fmt.Sprintf("hecc_operations_total{kind=%q}", strings.Replace(kind, "sine", "bootstrap", 1))]++
	}
	telemetrytest.WantMetrics(t, got, want)
	// Each of these is part of the next.
	for _, chain := range [][]string{
		{`hecc_bootstrap_stage_seconds_total{stage="raise"}`, `hecc_operation_seconds_total{kind="bootstrap"}`,
			`hecc_job_attempt_duration_seconds_sum{outcome="done"}`, `hecc_job_latency_seconds_sum{outcome="done"}`},
		{"hecc_key_cache_bytes", "hecc_server_memory_bytes", "hecc_server_memory_limit_bytes"},
		{"process_resident_memory_bytes"},
	} {
		least := 0.0
		for _, name := range chain {
			if got[name] <= least {
				t.Errorf("%s is %v, want more than %v", name, got[name], least)
			}
			least = got[name]
		}
	}
}

// checkTrace returns the id of the trace of the job that succeeded.
func checkTrace(t *testing.T, paths map[string]telemetrytest.Span, program *he.Program) (trace string) {
	const submit = "PUT /v1/jobs/{id} > submit job"
	const run = submit + " > run job"
	want := []string{submit + " > wait in queue", run + " > fetch input", run + " > evaluate > load keys", run + " > store result", run + " > fetch keys"}
	var layer string
	for _, v := range program.Values[len(program.Spec.Inputs):] {
		var nodes []string
		for _, node := range v.Origin {
			nodes = append(nodes, node.Name)
		}
		layer = run + " > evaluate > layer " + strings.Join(nodes, ", ")
		switch v.Op.(type) {
		case *he.Linear:
			want = append(want, layer+" > linear")
		case *he.Polynomial:
			want = append(want, layer+" > polynomial")
		case *he.Bootstrap, *he.Sine:
			for _, stage := range []string{"slots-to-coefficients", "raise", "coefficients-to-slots", "modular reduction"} {
				want = append(want, layer+" > bootstrap > stage "+stage)
			}
		}
	}
	if all := strings.Join(want, "\n"); !strings.Contains(all, "stage raise") || !strings.Contains(all, "/squash11") {
		t.Fatal("the program does not bootstrap, or has lost its nodes' names")
	}
	for _, path := range want {
		if span := paths[path]; span.Span == nil || span.Text("service.name") != "hecc-worker" || span.GetEndTimeUnixNano() <= span.GetStartTimeUnixNano() {
			t.Fatalf("the span %q is %v. There are:\n%s", path, span, strings.Join(slices.Sorted(maps.Keys(paths)), "\n"))
		}
	}
	if service := paths[submit].Text("service.name"); service != "hecc-gateway" {
		t.Errorf("the job was submitted by %q", service)
	}
	return paths[layer].Trace()
}

const pieceBytes = 12

// pieces holds every short run of bytes that some text shows: plainly, in hexadecimal or in base64.
type pieces map[[pieceBytes]byte]bool

func piecesOf(text []byte) pieces {
	found := pieces{}
	add := func(data []byte, _ error) {
		for ; len(data) >= pieceBytes; data = data[1:] {
			found[[pieceBytes]byte(data)] = true
		}
	}
	add(text, nil)
	for skipped := range 4 {
		for _, digits := range regexp.MustCompile(`[[:xdigit:]]{24,}`).FindAll(text, -1) {
			add(hex.AppendDecode(nil, digits[skipped:]))
		}
		for _, digits := range regexp.MustCompile(`[[:alnum:]+/]{16,}`).FindAll(text, -1) {
			add(base64.RawStdEncoding.AppendDecode(nil, digits[skipped:]))
		}
	}
	// The ids of this test's jobs are nearly all zeros, as are parts of any file's framing.
	maps.DeleteFunc(found, func(piece [pieceBytes]byte, _ bool) bool { return bytes.Count(piece[:], []byte{0}) > pieceBytes/2 })
	return found
}

// anyOf finds any part of a secret that is as long as two pieces.
func (p pieces) anyOf(secret []byte) bool {
	for ; len(secret) >= pieceBytes; secret = secret[pieceBytes:] {
		if p[[pieceBytes]byte(secret)] {
			return true
		}
	}
	return false
}
