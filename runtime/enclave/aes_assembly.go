//go:build !purego

package enclave

func builtWithTables() bool { return false }
