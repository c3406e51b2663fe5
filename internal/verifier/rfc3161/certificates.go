package rfc3161

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
)

// contentInfo is a token as RFC 5652 lays it out, as far as its unsigned lists.
type contentInfo struct {
	Type       asn1.ObjectIdentifier
	SignedData struct {
		Version          int
		Digests, Content asn1.RawValue
		Certificates     []asn1.RawValue `asn1:"optional,tag:0"`
		Revocations      []asn1.RawValue `asn1:"optional,tag:1"`
		Signers          asn1.RawValue
	} `asn1:"explicit,tag:0"`
}

// splitCertificates returns a token without its certificates and revocation data, and those
// of its certificates that can be read.
//
// Nothing signs these lists. They may hold attribute certificates, OCSP responses and
// certificates that no path needs, and package pkcs7 refuses the whole token for any of those.
// A token that is not in DER is left to that package as it is.
func splitCertificates(token []byte) (bare []byte, certificates []*x509.Certificate, err error) {
	var info contentInfo
	rest, err := asn1.Unmarshal(token, &info)
	isDER := err == nil && len(rest) == 0
	if !isDER {
		return token, nil, nil
	}
	for _, choice := range info.SignedData.Certificates {
		if cert, err := x509.ParseCertificate(choice.FullBytes); err == nil {
			certificates = append(certificates, cert)
		}
	}
	info.SignedData.Certificates = nil
	info.SignedData.Revocations = nil
	bare, err = asn1.Marshal(info)
	return bare, certificates, err
}

// publicKeyInfo is a SubjectPublicKeyInfo.
type publicKeyInfo struct {
	Algorithm pkix.AlgorithmIdentifier
	Key       asn1.BitString
}

func keyInfoOf(cert *x509.Certificate) (info publicKeyInfo) {
	_, _ = asn1.Unmarshal(cert.RawSubjectPublicKeyInfo, &info) // package x509 has parsed it
	return info
}

// withPSSKey fills in a key that is for RSA-PSS alone, which package x509 does not read.
// That package then takes it for any RSA key, so each use of it must pass [keyAllows].
func withPSSKey(cert *x509.Certificate) *x509.Certificate {
	info := keyInfoOf(cert)
	if !info.Algorithm.Algorithm.Equal(oidPSS) {
		return cert
	}
	key, err := x509.ParsePKCS1PublicKey(info.Key.RightAlign())
	if err != nil {
		return cert
	}
	filled := *cert
	filled.PublicKey = key
	filled.PublicKeyAlgorithm = x509.RSA
	return &filled
}

// keyAllows applies RFC 4055, section 3.3: a key that is for RSA-PSS signs in no other way,
// and may fix the digest and the shortest salt. The zero pss stands for another way.
func keyAllows(cert *x509.Certificate, used pss) bool {
	algorithm := keyInfoOf(cert).Algorithm
	switch {
	case !algorithm.Algorithm.Equal(oidPSS):
		return true
	case used == pss{}:
		return false
	case len(algorithm.Parameters.FullBytes) == 0:
		return true
	}
	allowed, ok := parsePSS(algorithm.Parameters)
	return ok && used.hash == allowed.hash && used.salt >= allowed.salt
}

// hasSupportedKey reports whether the key is one that every verifier can be asked to support.
func hasSupportedKey(cert *x509.Certificate) bool {
	switch key := cert.PublicKey.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() >= 1024 && key.N.BitLen() <= 16384
	case *ecdsa.PublicKey:
		return key.Params().BitSize >= 256
	}
	return cert.PublicKeyAlgorithm == x509.Ed25519
}

// Path returns the certificates from the token's to one of roots. They must have
// been valid when the token was made, and may have expired since.
func (t *Token) Path(roots []*x509.Certificate) ([]*x509.Certificate, error) {
	if t.made.IsZero() { // which x509 takes for the present
		return nil, errors.New("the token has no time")
	}
	paths, err := t.signer.Verify(x509.VerifyOptions{
		Roots:         pool(roots),
		Intermediates: pool(t.certificates),
		CurrentTime:   t.made,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(paths, usesKeysAsAllowed)
	if i < 0 {
		return nil, errors.New("a certificate is signed in a way that its issuer's key does not allow")
	}
	return paths[i], nil
}

func usesKeysAsAllowed(path []*x509.Certificate) bool {
	for i, issuer := range path[1:] {
		if !keyAllows(issuer, certificatePSS[path[i].SignatureAlgorithm]) {
			return false
		}
	}
	return true
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, cert := range certificates {
		cert = withPSSKey(cert)
		if hasSupportedKey(cert) {
			p.AddCert(cert)
		}
	}
	return p
}
