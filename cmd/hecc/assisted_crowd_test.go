//go:build linux

package main

import (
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

// stall opens connections that stop before TLS, after the hello, and in the middle of a request.
func (c crowd) stall(count int) (end func()) {
	shown, open := sha256.Sum256([]byte(crowdToken)), make([]net.Conn, count)
	hello := append([]byte("HECCHELO\x01\x00\x00\x00"), shown[:]...)
	for i := range open {
		var err error
		open[i], err = net.Dial("tcp", c.enclave.address)
		if c.check(err); i%3 == 0 {
			continue
		}
		conn := tls.Client(open[i], attest.Verifier{Policy: attest.SimulatedPolicy(c.spec.ID)}.TLSConfig())
		_, writeErr := conn.Write(slices.Concat(hello, c.request[:(i%3-1)*len(c.request)/2]))
		_, err = io.ReadFull(conn, make([]byte, len("HECCWELC")))
		c.check(errors.Join(writeErr, err))
	}
	return func() {
		for _, conn := range open {
			_ = conn.Close()
		}
	}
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
					endStalls()
					for unit, figure := range map[string]float64{
						"alone-ms": 1e3 * alone.Seconds(), "stalled-ms": 1e3 * stalled.Seconds(), "crowded-ms": 1e3 * crowded.Seconds(),
						"times-alone": float64(crowded) / float64(alone), "flood/s": rate,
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
