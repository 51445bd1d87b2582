//go:build !linux || !amd64 || race

package steptest

import "testing"

func compare(t *testing.T, _ Subject) string {
	t.Helper()
	t.Skip("single-stepping needs linux/amd64, and a build without the race detector")
	return ""
}
