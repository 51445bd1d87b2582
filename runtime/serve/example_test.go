package serve_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime/serve"
)

// Two models share one port, each under a prefix and with a state folder of its own.
func ExampleServer_Handler() {
	dir := orExit(os.MkdirTemp("", "models"))
	defer func() { _ = os.RemoveAll(dir) }()
	// Each comes from the server package that hecc compile wrote.
	models := map[string]serve.Model{
		"low":  compiled(filepath.Join(dir, "low"), 1),
		"high": compiled(filepath.Join(dir, "high"), 5),
	}

	mux := http.NewServeMux()
	service := httptest.NewTLSServer(mux)
	defer service.Close()
	for name, model := range models {
		server := orExit(serve.New(context.Background(), model, serve.Config{
			Weights: filepath.Join(dir, name, "weights.bin"),
			State:   filepath.Join(dir, name, "state"),
		}))
		defer func() { _ = server.Close() }() // before the service stops listening
		mux.Handle("/"+name+"/", http.StripPrefix("/"+name, server.Handler()))
	}

	// A client is given the address with its model's prefix.
	fmt.Printf("%.2f\n", predict(service.URL+"/low", 1, 2))
	fmt.Printf("%.2f\n", predict(service.URL+"/high", 1, 2))
	// Output:
	// [6.00 1.00]
	// [10.00 1.00]
}
