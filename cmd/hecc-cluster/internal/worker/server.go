package worker

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/jobs"
)

// patience bounds a call that needs no work of the server.
const patience = 30 * time.Second

// server is a generated server. Its refusals are returned as *jobs.Error.
type server struct {
	address, token string
	transport      http.RoundTripper
}

func newServer(c Config, t *telemetry.Telemetry) *server {
	host, _, _ := net.SplitHostPort(c.Server)
	// An enclave's certificate is new at each start. Its receipts speak for it, and it is sent no secret but the token.
	anyone := c.Authorities == nil && IsLoopback(host)
	return &server{c.Server, c.Token, t.Transport(&http.Transport{
		DialContext: (&net.Dialer{Timeout: patience}).DialContext,
		// Each small record would cost the server a system call, and so an exit from its enclave.
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: c.Authorities, InsecureSkipVerify: anyone, DynamicRecordSizingDisabled: true},
		TLSHandshakeTimeout: patience, IdleConnTimeout: patience, MaxIdleConnsPerHost: 64, DisableCompression: true, WriteBufferSize: 64 << 10,
	})}
}

// IsLoopback says whether a host's name can only be this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// call is one request, and the most that its answer may take.
type call struct {
	method, path string
	body         io.Reader
	bodyBytes    int64
	timeout      time.Duration
	answerBytes  int64
}

func (s *server) do(ctx context.Context, c call) ([]byte, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+c.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, c.method, "https://"+s.address+c.path, c.body)
	if err != nil {
		return nil, nil, err
	}
	if request.ContentLength = c.bodyBytes; s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return nil, nil, jobs.ReadError(response)
	}
	limit := max(c.answerBytes, 16<<10)
	answer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), limit)+bytes.MinRead))
	if _, err = answer.ReadFrom(io.LimitReader(response.Body, limit+1)); int64(answer.Len()) > limit {
		return nil, nil, fmt.Errorf("the server's answer is longer than %d bytes", limit)
	}
	return answer.Bytes(), response.Header, err
}

func (s *server) ask(ctx context.Context, method, path string) ([]byte, error) {
	answer, _, err := s.do(ctx, call{method: method, path: path})
	return answer, err
}

func (s *server) infoText(ctx context.Context) ([]byte, error) {
	return s.ask(ctx, http.MethodGet, "/v1/info")
}

// info fails unless the server can evaluate now.
func (s *server) info(ctx context.Context) (info jobs.Info, err error) {
	if _, err := s.ask(ctx, http.MethodGet, "/readyz"); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return info, hint.Add(err, "a server in assisted mode hangs up like this, and a cluster carries only fhe mode")
	} else if err != nil {
		return info, err
	}
	text, err := s.infoText(ctx)
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	return info, err
}

func (s *server) hasKeys(ctx context.Context, name string) (bool, error) {
	_, err := s.ask(ctx, http.MethodGet, "/v1/keys/"+name)
	if errors.Is(err, jobs.ErrUnknownKeys) {
		return false, nil
	}
	return err == nil, err
}

func (s *server) putKeys(ctx context.Context, name string, keys io.Reader, size int64) error {
	const slowest = 1 << 20 // bytes a second
	_, _, err := s.do(ctx, call{method: http.MethodPut, path: "/v1/keys/" + name, body: keys, bodyBytes: size, timeout: time.Duration(size/slowest) * time.Second})
	return err
}

func (s *server) deleteKeys(ctx context.Context, name string) error {
	_, err := s.ask(ctx, http.MethodDelete, "/v1/keys/"+name)
	return err
}

// evaluate returns the response's file and its receipt, just as the server sent them.
func (s *server) evaluate(ctx context.Context, keys string, request []byte, limits jobs.Limits) (answer []byte, receiptBytes int, err error) {
	answer, header, err := s.do(ctx, call{method: http.MethodPost, path: "/v1/evaluate/" + keys, body: bytes.NewReader(request),
		bodyBytes: int64(len(request)), timeout: time.Duration(limits.TimeoutSeconds * float64(time.Second)), answerBytes: limits.ResultBytes})
	if err != nil {
		return nil, 0, err
	}
	receiptBytes, err = strconv.Atoi(header.Get("Hecc-Receipt-Length"))
	if err != nil || receiptBytes < 0 || receiptBytes >= len(answer) {
		return nil, 0, errors.New("the server's answer is not a response and its receipt")
	}
	return answer, receiptBytes, nil
}
