package clientcmd

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/samples"
)

// longestText bounds the texts in a list of jobs.
const longestText = 1 << 10

// listed is one sample or batch in a list of jobs. A sample that the client refused has no job.
type listed struct {
	job *remote.Job
	// first numbers the first of its samples, from 1.
	first, samples int
}

func (l listed) String() string { return nameSamples(l.first, l.samples) }

// ownerOf tells the list of another secret key from jobs that the server has lost.
func ownerOf(sk *runtime.SecretKey) [sha256.Size]byte {
	return sha256.Sum256([]byte("hecc job list v1\x00" + sk.Credential()))
}

func writeJobList(w io.Writer, p *runtime.Program, sk *runtime.SecretKey, list []listed, ids samples.IDs) error {
	out, owner := wire.NewWriter(w, wire.JobList), ownerOf(sk)
	out.Text(p.Spec().ID)
	out.Bytes(owner[:])
	err := out.EndRecord()
	for i := 0; i < len(list) && err == nil; i++ {
		var text []byte
		if list[i].job != nil {
			text, err = list[i].job.MarshalText()
		}
		out.Int(list[i].samples)
		out.Text(string(text))
		err = cmp.Or(err, out.EndRecord())
	}
	// The ids follow in a record of no samples.
	if err == nil && ids.Column != "" {
		out.Int(0)
		out.Text(ids.Column)
		wire.WriteList(out, ids.Texts, out.Text)
		err = out.EndRecord()
	}
	return cmp.Or(err, out.Close())
}

func readJobList(r io.Reader, p *runtime.Program, sk *runtime.SecretKey) (list []listed, ids samples.IDs, err error) {
	in, err := wire.NewReader(r, wire.JobList)
	if err != nil {
		return nil, ids, err
	}
	in.BeginRecord()
	program := in.Text(longestText)
	var owner [sha256.Size]byte
	in.Bytes(owner[:])
	spec := p.Spec()
	switch {
	case in.EndRecord() != nil:
		return nil, ids, in.Err()
	case program != spec.ID:
		return nil, ids, hint.Add(errors.New("the jobs are for another program"), "use the client that submitted them")
	case owner != ownerOf(sk):
		return nil, ids, hint.Add(errors.New("the jobs were submitted with another secret key"), "give that one to --secret")
	}
	for first := 1; in.Next(); {
		l := listed{first: first, samples: in.Int()}
		if l.samples == 0 && ids.Column == "" {
			id := func() string { return in.Text(results.MaxIDBytes) }
			if ids = (samples.IDs{Column: id(), Texts: wire.ReadList(in, id)}); ids.Column == "" || len(ids.Texts) != first-1 {
				in.Corrupt("there are %d ids for %s", len(ids.Texts), cli.Samples(first-1))
			}
			continue
		}
		most := 1
		if text := in.Text(longestText); text != "" {
			l.job, most = new(remote.Job), spec.BatchSize()
			if err := l.job.UnmarshalText([]byte(text)); err != nil {
				in.Corrupt("%v", err)
			}
		}
		if l.samples < 1 || l.samples > most {
			in.Corrupt("a job has %d samples", l.samples)
		}
		list, first = append(list, l), first+l.samples
	}
	return list, ids, in.Err()
}

// following is what the commands that follow up on submit share.
type following struct {
	calling
	jobs string
}

const followingUsage = callingUsage + " --jobs FILE"

var followingRequired = []string{"server", "secret", "jobs"}

func (c *following) declare(p *runtime.Program, flags *flag.FlagSet) {
	c.calling.declare(p, flags)
	flags.StringVar(&c.jobs, "jobs", "", "read the list of jobs that submit wrote to `FILE`")
}

func (c *following) readList(sk *runtime.SecretKey) ([]listed, samples.IDs, error) {
	file, err := os.Open(c.jobs)
	if err != nil {
		return nil, samples.IDs{}, err
	}
	defer cli.Close(file)
	list, ids, err := readJobList(file, c.program, sk)
	return list, ids, cli.InFile(c.jobs, err)
}

// visit calls each with every entry of the list, and then hangs up.
func (c *following) visit(s cli.Streams, label string, sk *runtime.SecretKey, each func(*remote.Connection, listed) error) error {
	list, _, err := c.readList(sk)
	if err != nil {
		return err
	}
	return c.visitList(s, label, list, each)
}

func (c *following) visitList(s cli.Streams, label string, list []listed, each func(*remote.Connection, listed) error) error {
	connection, err := remote.Resume(c.program, c.config)
	if err != nil {
		return err
	}
	defer connection.Close()
	progress := cli.StartProgress(s.Stderr, label, int64(len(list)))
	defer progress.Stop()
	for _, l := range list {
		if err := each(connection, l); err != nil {
			return fmt.Errorf("%v: %w", l, err)
		}
		progress.Add(1)
	}
	return nil
}

func countJobs(n int) string {
	if n == 1 {
		return "1 job"
	}
	return fmt.Sprintf("%d jobs", n)
}
