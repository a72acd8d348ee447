package main

import (
	_ "embed"
	"encoding/json"
	"io"
	"os"
	"os/exec"

	"gonum.org/v1/gonum/mat"
)

//go:embed peers.py
var peerScript string

// A peer is a Python process that runs the functions of peers.py on request.
type peer struct {
	versions string
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startPeer(python string) *peer {
	p := &peer{process: exec.Command(python, "-c", peerScript)}
	p.process.Stderr = os.Stderr
	p.requests, p.replies = must(p.process.StdinPipe()), json.NewDecoder(must(p.process.StdoutPipe()))
	check(p.process.Start())
	check(p.replies.Decode(&p.versions))
	return p
}

func (p *peer) close() {
	check(p.requests.Close())
	check(p.process.Wait())
}

// A request is one line of JSON, followed by the matrices in gonum's format.
type request struct {
	Function string
	Matrices int
	Numbers  []float64
}

// contender returns the named function of peers.py, applied to the arguments.
func (p *peer) contender(name string, matrices []mat.Matrix, numbers ...float64) contender {
	return contender{name, func() (r result) {
		header := request{Function: name, Matrices: len(matrices), Numbers: append([]float64{}, numbers...)}
		check(json.NewEncoder(p.requests).Encode(header))
		for _, m := range matrices {
			must(p.requests.Write(must(mat.DenseCopyOf(m).MarshalBinary())))
		}
		check(p.replies.Decode(&r))
		return r
	}}
}
