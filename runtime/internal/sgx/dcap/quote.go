// Package dcap parses SGX ECDSA quotes of version 3, and checks them against Intel's collateral.
// It says whether a quote is genuine and how current its platform is. Package attest decides
// whether that is good enough.
package dcap

import (
	"bytes"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
)

// MaxQuoteSize is several times a real quote's size.
const MaxQuoteSize = 16 << 10

const (
	headerSize    = 48
	reportSize    = 384
	signatureSize = 64
	publicKeySize = 64

	quoteVersion     = 3
	keyTypeP256      = 2
	certifiedByChain = 5
	debugFlag        = 1 << 1
	intelVendor      = "\x93\x9a\x72\x33\xf7\x9c\x4c\xa9\x94\x0a\x0d\xb3\x95\x7f\x06\x07"
)

var order = binary.LittleEndian

// Report is what the processor says of an enclave.
type Report struct {
	MiscSelect          [4]byte
	Attributes          [16]byte // the flags, then XFRM
	MREnclave, MRSigner [32]byte
	ProductID, SVN      uint16
	Data                [64]byte
}

// Debug says whether the host can read and change the enclave's memory.
func (r *Report) Debug() bool { return r.Attributes[0]&debugFlag != 0 }

func parseReport(b []byte) Report {
	return Report{
		MiscSelect: [4]byte(b[16:]),
		Attributes: [16]byte(b[48:]),
		MREnclave:  [32]byte(b[64:]),
		MRSigner:   [32]byte(b[128:]),
		ProductID:  order.Uint16(b[256:]),
		SVN:        order.Uint16(b[258:]),
		Data:       [64]byte(b[320:]),
	}
}

// Quote is a well-formed quote. Nothing in it deserves trust before Verify.
type Quote struct {
	Enclave  Report
	Platform Platform

	signed, signature     []byte
	attestationKey        []byte
	qeReport, qeSignature []byte
	authentication        []byte
	chain                 []*x509.Certificate // the PCK certificate, its CA and the root
}

// cursor hands out the fields of a quote. Past the end it gives nothing, and remembers that.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint32) []byte {
	if c.short = c.short || uint64(n) > uint64(len(c.rest)); c.short {
		return nil
	}
	field := c.rest[:n:n]
	c.rest = c.rest[n:]
	return field
}

func (c *cursor) number(size uint32) uint32 {
	var b [4]byte
	copy(b[:], c.take(size))
	return order.Uint32(b[:])
}

// ParseQuote checks a quote's form. The result shares b's memory.
func ParseQuote(b []byte) (*Quote, error) {
	switch {
	case len(b) < headerSize || len(b) > MaxQuoteSize:
		return nil, fmt.Errorf("%d bytes cannot be an SGX quote", len(b))
	case order.Uint16(b) != quoteVersion:
		return nil, fmt.Errorf("the quote has version %d, and only SGX quotes of version 3 are supported", order.Uint16(b))
	case order.Uint16(b[2:]) != keyTypeP256:
		return nil, fmt.Errorf("the quote has key type %d, and only ECDSA P-256 (2) is supported", order.Uint16(b[2:]))
	case string(b[12:28]) != intelVendor:
		return nil, fmt.Errorf("the quoting enclave's vendor %x is not Intel", b[12:28])
	}
	c, q := cursor{rest: b}, new(Quote)
	q.signed = c.take(headerSize + reportSize)
	declared := c.number(4)
	actual := uint32(len(c.rest))
	q.signature = c.take(signatureSize)
	q.attestationKey = c.take(publicKeySize)
	q.qeReport = c.take(reportSize)
	q.qeSignature = c.take(signatureSize)
	q.authentication = c.take(c.number(2))
	certificationType := c.number(2)
	certification := c.take(c.number(4))
	if c.short || declared != actual || len(c.rest) > 0 {
		return nil, errors.New("the lengths in the quote do not add up to its size")
	}
	if certificationType != certifiedByChain {
		return nil, hint.Add(fmt.Errorf("the quote has certification data of type %d, not a PCK certificate chain (5)", certificationType),
			"the server's host needs Intel's quote provider library, and a PCCS that knows the platform")
	}
	q.Enclave = parseReport(q.signed[headerSize:])
	var err error
	if q.chain, err = parseChain(bytes.TrimSuffix(certification, []byte{0}), 3); err != nil {
		return nil, fmt.Errorf("the quote's PCK certificate chain: %w", err)
	}
	if q.Platform, err = parsePlatform(q.chain[0]); err != nil {
		return nil, fmt.Errorf("the quote's PCK certificate: %w", err)
	}
	return q, nil
}

// IssuerChain returns, in PEM, the certificates above the PCK certificate.
func (q *Quote) IssuerChain() []byte { return encodeChain(q.chain[1:]) }
