// Package record has the plain types and the errors that a ledger and the client of a server share.
// Package deedlog gives each the same name, so deedlog.Step is record.Step. The comments here
// name the calls of that package.
//
// It links no database and no network code. A program that records only through a server imports
// this package and package client.
package record
