// Package process starts the programs of a cluster on this machine, and reads their logs.
package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/hecc/hecc/runtime/hint"
)

// These match the lines in which a program says where it listens.
var (
	NATSListens    = regexp.MustCompile(`Listening for client connections on (\S+)`)
	ServerListens  = regexp.MustCompile(`msg=listening address=(\S+)`)
	GatewayListens = regexp.MustCompile(`"msg":"listening".*"address":"([^"]+)"`)
	MetricsListens = regexp.MustCompile(`"msg":"serving metrics".*"address":"([^"]+)"`)
	WorkerPulls    = regexp.MustCompile(`"msg":"(pulling)"`)
)

// remembered is how many of a program's last lines are kept.
const remembered = 4096

// Process is a program that has been started.
type Process struct {
	Name    string
	command *exec.Cmd
	ended   chan struct{}

	mu    sync.Mutex
	lines []string
	// grown is closed at the next line.
	grown chan struct{}
}

// Start runs a command, and copies its lines to a log, each after its name.
func Start(name string, command *exec.Cmd, log io.Writer) (*Process, error) {
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	command.Stderr, command.SysProcAttr = command.Stdout, attributes()
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p := &Process{Name: name, command: command, ended: make(chan struct{}), grown: make(chan struct{})}
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			fmt.Fprintf(log, "%-8s | %s\n", name, lines.Text())
			p.remember(lines.Text())
		}
		// A line that is too long must not block the program.
		_, _ = io.Copy(log, output)
		_ = command.Wait()
	}()
	return p, nil
}

func (p *Process) remember(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines[max(len(p.lines)+1-remembered, 0):], line)
	close(p.grown)
	p.grown = make(chan struct{})
}

// Log returns the program's last lines.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines, "\n")
}

// Await returns a pattern's last group, or else its match, once the log has that.
func (p *Process) Await(ctx context.Context, pattern *regexp.Regexp) (string, error) {
	for ended := false; ; {
		p.mu.Lock()
		grown := p.grown
		p.mu.Unlock()
		if match := pattern.FindStringSubmatch(p.Log()); match != nil {
			return match[len(match)-1], nil
		} else if ended {
			return "", p.Failure()
		}
		select {
		case <-grown:
		case <-p.ended:
			ended = true
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// Ended is closed once the program has.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// State waits for the program's end, and says how it came.
func (p *Process) State() *os.ProcessState {
	<-p.ended
	return p.command.ProcessState
}

// Failure waits for the program's end, and describes it as one that was not asked for.
func (p *Process) Failure() error {
	return hint.Add(fmt.Errorf("%s has ended (%v)", p.Name, p.State()), "its lines in the log say why")
}

// ID returns the system's number for the process.
func (p *Process) ID() int { return p.command.Process.Pid }

// Interrupt asks the program to finish its work and end. Where it cannot be asked, it is killed.
func (p *Process) Interrupt() {
	if p.command.Process.Signal(syscall.SIGTERM) != nil {
		p.Kill()
	}
}

// Kill ends the program at once, and waits for that.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.ended
}
