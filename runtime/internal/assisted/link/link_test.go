package link

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net"
	"testing"
)

var weights = []byte("the weights file")

func secretOfWeights() Secret {
	sum := NewSecretHash()
	sum.Write(weights)
	return sum.Sum(nil)
}

// host sends a message to a peer that proves itself.
func host(t *testing.T, message []byte) net.Conn {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	go func() {
		defer func() { _ = far.Close() }()
		if admit, err := Answer(far, secretOfWeights(), false); err == nil {
			conn, _ := admit()
			_, _ = conn.Write(message)
		}
	}()
	return near
}

func TestALongReplyArrivesWholeAndNeverLooksTheSame(t *testing.T) {
	message := bytes.Repeat([]byte("reply"), BufferBytes/2)
	var seen [][]byte
	for range 2 {
		var wire bytes.Buffer
		conn := host(t, message)
		h, err := Call(reading{conn, io.TeeReader(conn, &wire)}, secretOfWeights())
		if err == nil {
			conn, err = h.Join()
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(conn); !bytes.Equal(got, message) {
			t.Errorf("got %d other bytes", len(got))
		}
		seen = append(seen, wire.Bytes()[wire.Len()-32:])
	}
	if bytes.Equal(seen[0], seen[1]) {
		t.Error("two connections encrypt alike")
	}
}

func TestThePublicHashIsNotTheSecret(t *testing.T) {
	revision := sha256.Sum256(weights)
	if _, err := Call(host(t, nil), revision[:]); err == nil {
		t.Error("the hash that clients see opened the link")
	}
}
