//go:build !cgo

package kms

import "errors"

func openPKCS11(string) (service, error) {
	return nil, errors.New("this deedlog-cloud was built without cgo, which PKCS #11 needs; " +
		"install it again with `CGO_ENABLED=1 go install ./cmd/deedlog-cloud`")
}
