package cli

import "testing"

func TestBytes(t *testing.T) {
	for text, want := range map[string]Bytes{
		"512": 512, "4GiB": 4 << 30, "4g": 4 << 30, "1.5 Mi": 3 << 19, "500MB": 500e6,
		"": 0, "0": 0, "-1G": 0, "G": 0, "4iB": 0, "4XB": 0, "NaN": 0, "9999999T": 0,
	} {
		var got Bytes
		if err := got.Set(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}
