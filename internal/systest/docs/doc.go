// Package docs has only tests. They hold the manual to the repository and to the programs.
package docs
