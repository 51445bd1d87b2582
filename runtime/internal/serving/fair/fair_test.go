package fair

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestANewcomerGoesFirstAndNobodyStarves(t *testing.T) {
	var q Queue[string]
	var order []string
	push := func(items ...string) {
		for _, item := range items {
			q.Push(item[:1], item)
		}
	}
	pop := func(count int) {
		for range count {
			order = append(order, q.Pop())
		}
	}
	push("a1", "a2", "a3", "a4", "a5")
	pop(1)
	// b asks again as soon as it is answered.
	for _, item := range []string{"b1", "b2", "b3"} {
		push(item)
		for pop(1); order[len(order)-1] != item; {
			pop(1)
		}
	}
	if !q.Remove("a4") || q.Remove("a4") {
		t.Error("an item is not removed once")
	}
	if pop(q.Len()); strings.Join(order, " ") != "a1 b1 a2 b2 a3 b3 a5" || len(q.next) > 1 {
		t.Errorf("the order is %v, and %d clients are remembered", order, len(q.next))
	}
}

func TestAClientThatCancelsLosesNoTurn(t *testing.T) {
	var q Queue[string]
	for item := range strings.FieldsSeq("b1 b2 b3 b4 a1 a2 a3 a4") {
		q.Push(item[:1], item)
	}
	for item := range strings.FieldsSeq("a1 a4 a2") {
		q.Remove(item)
	}
	q.Push("a", "a5")
	var order []string
	for q.Len() > 0 {
		order = append(order, q.Pop())
	}
	if strings.Join(order, " ") != "b1 a3 b2 a5 b3 b4" {
		t.Errorf("the order is %v", order)
	}
}

func TestTheReserveComesOnTopOfWhatOneClientMayHave(t *testing.T) {
	for count := 1; count < 100; count++ {
		total, held := WithReserve(count), 0
		for Admits(held, total-held, total) {
			held++
		}
		if held != count {
			t.Errorf("a lone client gets %d of %d", held, count)
		}
	}
}

func TestEachClientLeavesPlacesForTheNext(t *testing.T) {
	const total = 64
	free, shares := total, []int{}
	for free > 0 {
		held := 0
		for ; Admits(held, free, total); held++ {
			free--
		}
		shares = append(shares, held)
	}
	if len(shares) != 6 || shares[0] != 48 || shares[1] != 8 {
		t.Errorf("the shares are %v", shares)
	}
}

func TestTurnsSurviveWaitersThatGiveUp(t *testing.T) {
	turns, running := NewTurns(2), make(chan struct{}, 2)
	var all sync.WaitGroup
	for i := range 300 {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i%7)*100*time.Microsecond)
			defer cancel()
			_ = turns.Do(ctx, string(rune('a'+i%5)), func() error {
				select {
				case running <- struct{}{}:
					time.Sleep(50 * time.Microsecond)
					<-running
				default:
					t.Error("three run at once")
				}
				return nil
			})
		})
	}
	if all.Wait(); turns.free != 2 || turns.waiting.Len() != 0 {
		t.Errorf("%d turns are free, and %d wait", turns.free, turns.waiting.Len())
	}
}

func TestTheConnectionThatIsSilentLongestMakesWayUnlessItIsPinned(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := Listener(inner, 3)
	defer func() { _ = l.Close() }()
	connect := func() (client, server net.Conn) {
		client, dialErr := net.Dial("tcp", l.Addr().String())
		server, err := l.Accept()
		if err := errors.Join(dialErr, err); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	_, pinned := connect()
	_, talking := connect()
	silent, _ := connect()
	defer Pin(WithConn(t.Context(), pinned))()
	if _, err := talking.Write([]byte("x")); err != nil {
		t.Fatal(err)
	}
	connect()
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the silent connection reads %v", err)
	}
	for _, kept := range []net.Conn{pinned, talking} {
		if _, err := kept.Write([]byte("x")); err != nil {
			t.Error(err)
		}
	}
}

// from returns a connection that last carried a byte at some time.
func from(address string, seconds time.Duration) *conn {
	c := &conn{source: netip.MustParseAddr(address)}
	c.active.Store(int64(seconds * time.Second))
	return c
}

func TestAnAbandonedConnectionGoesBeforeThoseOfABusyAddress(t *testing.T) {
	l, idle := Listener(nil, 3).(*listener), from("192.0.2.2", 1)
	for _, c := range []*conn{idle, from("192.0.2.1", 50), from("192.0.2.1", 50)} {
		l.admit(c)
	}
	if _, silent := l.admit(from("192.0.2.3", 50)); silent != idle {
		t.Errorf("%+v makes way", silent)
	}
}

func TestConnectionsThatTrickleKeepNobodyOut(t *testing.T) {
	l := Listener(nil, 2).(*listener)
	// These have always just carried a byte.
	l.admit(from("192.0.2.1", 9))
	l.admit(from("192.0.2.1", 9))
	for _, step := range []struct {
		newcomer *conn
		evicts   bool
	}{{from("192.0.2.1", 1), false}, {from("192.0.2.2", 1), true}, {from("192.0.2.1", 2), true}} {
		if _, silent := l.admit(step.newcomer); (silent != nil) != step.evicts {
			t.Errorf("%v evicts at %v: %t", step.newcomer.source, time.Duration(step.newcomer.active.Load()), !step.evicts)
		}
	}
}

func TestAClientThatHoldsOnLeavesAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		holds, done := NewHolds(2), make(chan struct{})
		for range 5 {
			go func() { _ = holds.Do(t.Context(), "slow", func() error { <-done; return nil }) }()
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		err := holds.Do(ctx, "other", func() error { return nil })
		close(done)
		if synctest.Wait(); err != nil || len(holds.of) != 0 {
			t.Errorf("the other client gets %v, and %d are remembered", err, len(holds.of))
		}
	})
}
