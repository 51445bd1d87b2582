package main

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnInterruptDoesNotWaitForWorkThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		release, start := make(chan int), time.Now()
		defer close(release)
		_, err := promptly(ctx, func() (int, error) {
			interrupt()
			return <-release, nil
		})
		if !errors.Is(err, context.Canceled) || time.Since(start) >= 2*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
