package enclavebuild

import (
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// sizes are what the template made of the flags. They are 0 if its owner has edited it to state them otherwise.
type sizes struct{ enclaveMiB, serverMiB int64 }

func sizesIn(manifest []byte) sizes {
	number := func(pattern string) (n int64) {
		if match := regexp.MustCompile(pattern).FindSubmatch(manifest); match != nil {
			n, _ = strconv.ParseInt(string(match[1]), 10, 64)
		}
		return n
	}
	return sizes{number(`enclave_size = "(\d+)M"`), number(`"--memory",\s*"(\d+)MiB"`)}
}

func (s sizes) report(w io.Writer, asked cli.Bytes) {
	if s.enclaveMiB == 0 || s.serverMiB == 0 {
		return
	}
	if asked != 0 && s.enclaveMiB<<20 > int64(asked) {
		fmt.Fprintf(w, "warning: --size %dGiB could leave the server short of memory, so the enclave has %d GiB\n", asked>>30, s.enclaveMiB>>10)
	}
	fmt.Fprintf(w, "The enclave has %d GiB, of which the server may use %d MiB.\n", s.enclaveMiB>>10, s.serverMiB)
}
