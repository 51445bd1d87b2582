package text

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir"
)

// Scanner reads a text one line at a time. Its first error sticks, and from then on the line looks
// empty, so a parser need not check after each step.
type Scanner struct {
	// Summaries holds those read so far.
	Summaries Summaries

	style       Style
	rest, later string
	line        int
	err         error
}

// NewScanner returns a scanner that stands before the first line.
func NewScanner(text string, style Style) *Scanner {
	return &Scanner{Summaries: Summaries{}, style: style, later: text}
}

// Err returns the first error, which names its line.
func (s *Scanner) Err() error { return s.err }

// Fail records an error in the current line.
func (s *Scanner) Fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %s", s.line, fmt.Sprintf(format, args...))
	}
	s.rest, s.later = "", ""
}

// Expected fails, and says what came in the place of what.
func (s *Scanner) Expected(what string) {
	if s.AtEnd() {
		s.Fail("expected %s, found the end of the line", what)
		return
	}
	found, _, _ := strings.Cut(s.rest, " ")
	s.Fail("expected %s, found %.24q", what, found)
}

// NextLine checks that the line is used up, and moves to the next one that is not blank.
func (s *Scanner) NextLine() bool {
	if !s.AtEnd() {
		s.Expected("the end of the line")
	}
	for s.later != "" {
		s.rest, s.later, _ = strings.Cut(s.later, "\n")
		if s.line++; !s.AtEnd() {
			return true
		}
	}
	return false
}

// AtEnd reports whether the rest of the line is blank or a comment.
func (s *Scanner) AtEnd() bool {
	s.rest = strings.TrimLeft(s.rest, " \t\r")
	return s.rest == "" || s.rest[0] == '#'
}

// Sees reports whether a symbol comes next.
func (s *Scanner) Sees(symbol string) bool { return !s.AtEnd() && strings.HasPrefix(s.rest, symbol) }

// Accept reads a symbol if it comes next.
func (s *Scanner) Accept(symbol string) bool {
	if !s.Sees(symbol) {
		return false
	}
	s.rest = s.rest[len(symbol):]
	return true
}

// Expect reads a symbol that must come next.
func (s *Scanner) Expect(symbol string) {
	if !s.Accept(symbol) {
		s.Expected(strconv.Quote(symbol))
	}
}

// Until reports whether a list goes on, and reads its closing symbol if not.
func (s *Scanner) Until(closing string) bool {
	if s.AtEnd() {
		s.Expected(strconv.Quote(closing))
		return false
	}
	return !s.Accept(closing)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(text string) int {
	for i := range len(text) {
		if c := text[i]; !isDigit(c) && c != '_' && c != '.' && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(text)
}

func (s *Scanner) nextWord() string {
	if s.AtEnd() {
		return ""
	}
	return s.rest[:wordLength(s.rest)]
}

// Word reads letters, digits, dots and underscores. An error calls them what.
func (s *Scanner) Word(what string) string {
	word := s.nextWord()
	if word == "" {
		s.Expected(what)
	}
	s.rest = s.rest[len(word):]
	return word
}

// AcceptWord reads a whole word if it comes next.
func (s *Scanner) AcceptWord(word string) bool { return s.nextWord() == word && s.Accept(word) }

// AcceptAssignment reads `name =` if it comes next.
func (s *Scanner) AcceptAssignment() (name string, ok bool) {
	name = s.nextWord()
	before := s.rest
	if name != "" && s.Accept(name) && s.Accept("=") {
		return name, true
	}
	s.rest = before
	return "", false
}

// nextNumber returns the next word with its sign, and with that of its exponent.
func (s *Scanner) nextNumber() string {
	if s.AtEnd() {
		return ""
	}
	signed := func(at int) int {
		if at < len(s.rest) && (s.rest[at] == '-' || s.rest[at] == '+') {
			at++
		}
		return at + wordLength(s.rest[at:])
	}
	end := signed(0)
	if end > 1 && s.rest[end-1]|0x20 == 'e' {
		end = signed(end)
	}
	return s.rest[:end]
}

func number[T any](s *Scanner, what string, parse func(string) (T, error)) T {
	token := s.nextNumber()
	x, err := parse(token)
	if err != nil {
		s.Expected(what)
		var zero T
		return zero
	}
	s.rest = s.rest[len(token):]
	return x
}

func parseFloat(token string) (float64, error) { return strconv.ParseFloat(token, 64) }

// SeesFloat reports whether a number comes next.
func (s *Scanner) SeesFloat() bool {
	_, err := parseFloat(s.nextNumber())
	return err == nil
}

// Float reads a number.
func (s *Scanner) Float() float64 { return number(s, "a number", parseFloat) }

// Int reads a whole number.
func (s *Scanner) Int() int { return int(s.SizedInt(strconv.IntSize)) }

// SizedInt reads a whole number that fits in some bits.
func (s *Scanner) SizedInt(bits int) int64 {
	return number(s, "a whole number within range", func(token string) (int64, error) { return strconv.ParseInt(token, 10, bits) })
}

// Quoted reads a text in double quotes, with Go's escapes.
func (s *Scanner) Quoted() string {
	if s.Sees(`"`) {
		if quoted, err := strconv.QuotedPrefix(s.rest); err == nil {
			s.rest = s.rest[len(quoted):]
			text, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			return text
		}
	}
	s.Expected("a quoted text")
	return ""
}

// Origin reads the ONNX nodes that end a line, if there are any.
func (s *Scanner) Origin() ir.Origin {
	var origin ir.Origin
	for more := s.AcceptWord(originWord); more; more = s.Accept(",") {
		node := ir.Node{Name: s.Quoted()}
		if s.Expect("("); s.Sees(`"`) {
			node.Type = s.Quoted()
		} else {
			node.Type = s.Word("the type of a node")
		}
		s.Expect(")")
		origin = append(origin, node)
	}
	return origin
}

// Scope holds the values that a text has defined, by name.
type Scope[V any] map[string]*V

// Definition reads `%name = word(%argument, …)`, and defines the name as v.
func (scope Scope[V]) Definition(s *Scanner, v *V) (word string, args []*V) {
	s.Expect("%")
	name := s.Word("the name of a value")
	if scope[name] != nil {
		s.Fail("%%%s is defined twice", name)
	}
	s.Expect("=")
	word = s.Word("an operation")
	if s.Accept("(") {
		args = scope.List(s)
		s.Expect(")")
	}
	scope[name] = v
	return word, args
}

// List reads values that are separated by commas.
func (scope Scope[V]) List(s *Scanner) []*V {
	values := []*V{scope.Use(s)}
	for s.Accept(",") {
		values = append(values, scope.Use(s))
	}
	return values
}

// Use reads the name of an earlier value. It returns nil only after failing.
func (scope Scope[V]) Use(s *Scanner) *V {
	s.Expect("%")
	name := s.Word("the name of a value")
	if scope[name] == nil {
		s.Fail("%%%s is not defined on an earlier line", name)
	}
	return scope[name]
}
