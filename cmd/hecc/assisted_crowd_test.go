//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/attest"
)

const crowdToken, otherToken = "crowd-0123456789abcdef", "other-0123456789abcdef"

const returnPeriod = 5 * time.Millisecond

// crowd loads an enclave.
type crowd struct {
	*deployment
	enclave *process
	request []byte
}

func (c crowd) dial(token string) *client.Connection {
	c.t.Helper()
	connection, err := client.Dial(c.t.Context(), c.spec, client.Config{Server: c.enclave.address, Policy: attest.SimulatedPolicy(c.spec.ID), Token: token})
	c.check(err)
	return connection
}

// median is the time to connect and have one sample answered.
func (c crowd) median() time.Duration {
	times := make([]time.Duration, 101)
	for i := range times {
		began, connection := time.Now(), c.dial(otherToken)
		reply, err := connection.Exchange(c.t.Context(), c.request)
		times[i] = time.Since(began)
		connection.Close()
		c.check(err)
		outputs, err := c.spec.Reply(reply)
		c.check(err)
		c.check(c.compare(0, outputs...))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// stall opens connections that stop before TLS, after the hello, and in the middle of a request. Those that
// are hung up on come back, at most one in each returnPeriod. end returns how many did in a second.
func (c crowd) stall(count int) (end func() float64) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var stallers sync.WaitGroup
	var returned atomic.Int64
	turns, began := time.Tick(returnPeriod), time.Now()
	for i := range count {
		conn, err := c.stallAt(i % 3)
		c.check(err)
		stallers.Go(func() {
			for {
				if conn != nil {
					holdOpen(ctx, conn)
				}
				select {
				case <-ctx.Done():
					return
				case <-turns:
				}
				// It may be hung up on before its welcome.
				conn, _ = c.stallAt(i % 3)
				returned.Add(1)
			}
		})
	}
	return func() float64 {
		rate := float64(returned.Load()) / time.Since(began).Seconds()
		cancel()
		stallers.Wait()
		return rate
	}
}

func (c crowd) stallAt(stage int) (net.Conn, error) {
	plain, err := net.Dial("tcp", c.enclave.address)
	if err != nil || stage == 0 {
		return plain, err
	}
	shown := sha256.Sum256([]byte(crowdToken))
	conn := tls.Client(plain, attest.Verifier{Policy: attest.SimulatedPolicy(c.spec.ID)}.TLSConfig())
	_, writeErr := conn.Write(slices.Concat([]byte("HECCHELO\x01\x00\x00\x00"), shown[:], c.request[:(stage-1)*len(c.request)/2]))
	_, err = io.ReadFull(conn, make([]byte, len("HECCWELC")))
	return plain, errors.Join(writeErr, err)
}

// holdOpen returns once the peer has hung up, or ctx has ended.
func holdOpen(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.Copy(io.Discard, conn)
	_ = conn.Close()
}

// flood keeps a request waiting on each of some connections. end returns how many were answered in a second.
func (c crowd) flood(count int) (end func() float64) {
	var flooders, begun sync.WaitGroup
	var answered atomic.Int64
	open, began := make([]*client.Connection, count), time.Now()
	begun.Add(count)
	for i := range open {
		open[i] = c.dial(crowdToken)
		flooders.Go(func() {
			_, err := open[i].Exchange(c.t.Context(), c.request)
			for begun.Done(); err == nil; answered.Add(1) {
				_, err = open[i].Exchange(c.t.Context(), c.request)
			}
		})
	}
	begun.Wait()
	return func() float64 {
		rate := float64(answered.Load()) / time.Since(began).Seconds()
		for _, connection := range open {
			connection.Close()
		}
		flooders.Wait()
		return rate
	}
}

// Each iteration times a client alone, beside 1,000 stalled connections, and beside those and a flood. The
// figures are the medians of the iterations.
func BenchmarkAssistedEnclaveInACrowd(b *testing.B) {
	if os.Getenv("HECC_SHARED") == "" {
		b.Skip("HECC_SHARED does not name the folder of trained models")
	}
	dir := filepath.Join(os.Getenv("HECC_SHARED"), "models", "lola")
	d := newShell(b).deploy(filepath.Join(dir, "model.onnx"), filepath.Join(dir, "inputs.npy"), 1)
	d.write("clients.json", fmt.Sprintf(`[{"name": "crowd", "token": %q}, {"name": "other", "token": %q}]`, crowdToken, otherToken))
	request, err := d.spec.Request(d.inputs[0])
	d.check(err)
	for _, flooding := range []int{32, 150} {
		for _, flags := range [][]string{{"--clients", "clients.json"}, nil} {
			b.Run(fmt.Sprintf("flooding=%d/named=%t", flooding, flags != nil), func(b *testing.B) {
				own := *d
				own.t = b
				c, figures := crowd{&own, own.simulate(flags...), request}, map[string][]float64{}
				for b.Loop() {
					alone := c.median()
					endStalls := c.stall(1000)
					stalled := c.median()
					endFlood := c.flood(flooding)
					crowded := c.median()
					rate := endFlood()
					returns := endStalls()
					for unit, figure := range map[string]float64{
						"alone-ms": 1e3 * alone.Seconds(), "stalled-ms": 1e3 * stalled.Seconds(), "crowded-ms": 1e3 * crowded.Seconds(),
						"times-alone": float64(crowded) / float64(alone), "flood/s": rate, "returns/s": returns,
					} {
						figures[unit] = append(figures[unit], figure)
					}
				}
				for unit, all := range figures {
					slices.Sort(all)
					b.ReportMetric(all[len(all)/2], unit)
				}
				peak := c.enclave.peak()
				if b.ReportMetric(float64(peak)/(1<<20), "peak-MiB"); peak > d.program.Assisted().Plan.Memory.Budget {
					b.Error("the enclave took more memory than its budget")
				}
				c.enclave.stop()
			})
		}
	}
}
