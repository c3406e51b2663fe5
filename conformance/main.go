// Command conformance runs a verifier on every case of the suite in this folder.
//
//	go run ./conformance PROGRAM [ARGUMENT]...
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/systest/conformance"
)

func main() {
	dir := flag.String("suite", "conformance", "the suite's `folder`")
	flag.Parse()
	failed, err := run(*dir, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(2)
	}
	os.Exit(min(failed, 1))
}

func run(dir string, program []string) (failed int, err error) {
	if len(program) == 0 {
		return 0, errors.New("name a verifier that takes the arguments of deedlog-verify")
	}
	cases, err := conformance.Load(dir)
	if err != nil {
		return 0, fmt.Errorf("%w; run this at the top of the checkout, or give -suite", err)
	}
	for _, c := range cases {
		var stdout, stderr bytes.Buffer
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		cmd := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], c.Args(c.Folder(dir)))...)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
		err := cmd.Run()
		if cancel(); cmd.ProcessState == nil {
			return 0, err
		}
		if err := c.Judge(cmd.ProcessState.ExitCode(), stdout.Bytes()); err != nil {
			failed++
			fmt.Println(usertext.Printable(fmt.Sprintf("%s: %v %.200s", c.Name, err, bytes.TrimSpace(stderr.Bytes()))))
		}
	}
	fmt.Printf("%d passed, %d failed\n", len(cases)-failed, failed)
	return failed, nil
}
