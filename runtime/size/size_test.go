package size

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"512": 512, "4GiB": 4 << 30, "4g": 4 << 30, "1.5 Mi": 3 << 19, "500MB": 500e6, "2e9": 2e9, ".5k": 512,
		"": 0, "0": 0, "-1G": 0, "G": 0, "4iB": 0, "4XB": 0, "NaN": 0, "9999999T": 0,
	} {
		if got, err := Parse(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}
