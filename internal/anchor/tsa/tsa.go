// Package tsa asks an RFC 3161 authority for a timestamp, and checks it.
package tsa

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"slices"

	"github.com/digitorus/timestamp"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/rfc3161"
)

// Certificates are those that the user trusts for an authority.
type Certificates struct {
	Roots []*x509.Certificate
	below []*x509.Certificate
}

// ParseCertificates parses PEM, or one certificate in DER. The self-signed ones are the
// roots, or all of them if there is none.
func ParseCertificates(file []byte) (c Certificates, err error) {
	var all []byte
	for block, rest := pem.Decode(usertext.Decode(file)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			all = append(all, block.Bytes...)
		}
	}
	if all == nil {
		all = file
	}
	certificates, err := x509.ParseCertificates(all)
	if err != nil || len(certificates) == 0 {
		return c, errors.New("its root cannot be read; give a file with the certificate in PEM, from -----BEGIN CERTIFICATE----- on")
	}
	for _, cert := range certificates {
		if bytes.Equal(cert.RawIssuer, cert.RawSubject) {
			c.Roots = append(c.Roots, cert)
		} else {
			c.below = append(c.below, cert)
		}
	}
	if c.Roots == nil {
		c.Roots, c.below = c.below, nil
	}
	return c, nil
}

// A Stamp is a timestamp that verifies offline, from Evidence and Root alone.
type Stamp struct {
	*rfc3161.Token
	Evidence format.TimestampEvidence
	Root     *x509.Certificate
}

// Ask gets a timestamp of data.
func Ask(ctx context.Context, authority outbound.Service, trusted Certificates, data []byte) (Stamp, error) {
	nonce, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), 63))
	if err != nil {
		return Stamp{}, err
	}
	query, err := timestamp.CreateRequest(bytes.NewReader(data), &timestamp.RequestOptions{Certificates: true, Nonce: nonce})
	if err != nil {
		return Stamp{}, err
	}
	reply, err := authority.Do(ctx, "", "application/timestamp-query", query)
	if err != nil {
		return Stamp{}, err
	}
	if reply.Status != http.StatusOK {
		return Stamp{}, reply.Refusal()
	}
	stamp, err := Accept(reply.Body, trusted, data)
	if err == nil && (stamp.Nonce == nil || stamp.Nonce.Cmp(nonce) != 0) {
		return Stamp{}, errors.New("the token answers another request: its nonce differs")
	}
	return stamp, err
}

// Accept checks a TimeStampResp, but for its nonce.
func Accept(response []byte, trusted Certificates, data []byte) (s Stamp, err error) {
	var parsed struct {
		Status struct {
			Code   int
			Reason []string `asn1:"optional,utf8"`
		}
		Token asn1.RawValue `asn1:"optional"`
	}
	if _, err := asn1.Unmarshal(response, &parsed); err != nil {
		return s, errors.New("its answer is no RFC 3161 response; check the URL")
	}
	if code := parsed.Status.Code; code != int(timestamp.Granted) && code != int(timestamp.GrantedWithMods) {
		return s, fmt.Errorf("it refused with status %d %.200q", code, parsed.Status.Reason)
	}
	s.Evidence.Token = parsed.Token.FullBytes
	for _, cert := range slices.Concat(trusted.below, trusted.Roots) {
		s.Evidence.Certificates = append(s.Evidence.Certificates, cert.Raw)
	}
	s.Token, err = rfc3161.Open(s.Evidence, data)
	if err != nil {
		return s, err
	}
	path, err := s.Path(trusted.Roots)
	if err != nil {
		return s, fmt.Errorf("the token, by %.200q, is not under the root that was given: %w", s.Authority(), err)
	}
	s.Root = path[len(path)-1]
	// Keep only the certificates of the path that the token does not carry.
	s.Evidence.Certificates = nil
	for _, cert := range path[:max(len(path)-1, 1)] {
		if !bytes.Contains(s.Evidence.Token, cert.Raw) {
			s.Evidence.Certificates = append(s.Evidence.Certificates, cert.Raw)
		}
	}
	// Once more as the verifier will, which has only what is kept.
	s.Token, err = rfc3161.Open(s.Evidence, data)
	if err != nil {
		return s, err
	}
	_, err = s.Path([]*x509.Certificate{s.Root})
	return s, err
}
