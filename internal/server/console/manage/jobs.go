package manage

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Limits on jobs. A tenant also has only one under way.
const (
	jobsAtOnce = 2         // of all tenants; more wait
	jobsKept   = 3         // of one tenant and kind
	jobKeptFor = time.Hour // after its end
)

type jobKind int

const (
	packageJob jobKind = iota
	assessmentJob
	dryRunJob
	erasureJob
)

// A job is long work that a viewer has asked for. It lives in memory, and what it leaves is soon discarded.
type job struct {
	ID, Title, By string
	Began         time.Time

	kind   jobKind
	tenant string
	// since is the size of the tenant when the job began. What it has read is outdated by any later erasure.
	since  uint64
	cancel context.CancelFunc
	expiry *time.Timer
	// isUnwanted is set if it was discarded while it ran.
	isUnwanted bool

	stage    atomic.Pointer[string]
	progress meter

	// The work sets what follows, which is read only once the job has ended.
	hasEnded atomic.Bool
	err      error
	Warnings []string
	Package  *packageFile
	controls *verdict.Controls
	Erasure  *erasure
}

func (j *job) IsRunning() bool { return !j.hasEnded.Load() }

func (j *job) Percent() int64 { return j.progress.percent.Load() }

func (j *job) Stage() string { return *j.stage.Load() }

// begin starts a stage, and returns the function that is told how far that has come.
func (j *job) begin(stage string) func(done, total int64) {
	j.stage.Store(&stage)
	j.progress.set(0, 1)
	return j.progress.set
}

// A jobView is a job at one moment. A template reads the job's results only if IsDone.
type jobView struct {
	*job
	IsRunning, IsDone bool
	Failure           string
}

func (j *job) viewFor(v visit) jobView {
	view := jobView{job: j, IsRunning: j.IsRunning()}
	switch {
	case view.IsRunning:
	case j.err != nil:
		view.Failure = v.explain(j.err)
	default:
		view.IsDone = true
	}
	return view
}

// jobs has those of all tenants, oldest first. Each lookup names the tenant.
type jobs struct {
	background *background
	queue      chan struct{}

	mu  sync.Mutex
	all []*job
}

func newJobs(b *background) *jobs {
	return &jobs{background: b, queue: make(chan struct{}, jobsAtOnce)}
}

var errJobUnderWay = errkind.Conflict.Errorf("a package, an assessment or an erasure is under way; try again when it has ended")

// start runs work for the viewer's tenant, and discards the oldest job of its kind if there are too many.
func (js *jobs) start(v visit, j *job, work func(context.Context) error) (err error) {
	j.ID = rand.Text()
	j.By = v.Viewer.Name
	j.Began = time.Now()
	j.tenant = v.tenant.Name()
	j.begin("Waiting for other work")
	j.since, err = v.tenant.Size(v.Context())
	if err != nil {
		return err
	}
	if j.since == 0 {
		return errkind.NotFound.Errorf("nothing is recorded yet")
	}

	js.mu.Lock()
	defer js.mu.Unlock()
	if slices.ContainsFunc(js.all, func(other *job) bool { return other.tenant == j.tenant && other.IsRunning() }) {
		return errJobUnderWay
	}
	if alike := js.newestFirst(j.tenant, j.kind); len(alike) >= jobsKept {
		js.remove(alike[len(alike)-1])
	}
	js.all = append(js.all, j)
	j.cancel = js.background.start(task{
		name:   "job",
		tenant: j.tenant,
		queue:  js.queue,
		work:   work,
		finish: func(err error) { js.finish(j, err) },
	})
	return nil
}

func (js *jobs) finish(j *job, err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.err = err
	j.hasEnded.Store(true)
	j.expiry = time.AfterFunc(jobKeptFor, func() { js.discard(j) })
	if j.isUnwanted {
		js.remove(j)
	}
}

// of returns a tenant's jobs of these kinds, newest first.
func (js *jobs) of(tenant string, kinds ...jobKind) []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.newestFirst(tenant, kinds...)
}

func (js *jobs) newestFirst(tenant string, kinds ...jobKind) (found []*job) {
	for _, j := range slices.Backward(js.all) {
		if j.tenant == tenant && slices.Contains(kinds, j.kind) {
			found = append(found, j)
		}
	}
	return found
}

var errNoSuchJob = errkind.NotFound.Errorf("this is no longer here: what the console makes is kept for an hour, " +
	"and only until an erasure or a restart; make it again")

// named returns the job of the viewer's tenant that the request names.
func (js *jobs) named(v visit, kinds ...jobKind) (*job, error) {
	for _, j := range js.of(v.tenant.Name(), kinds...) {
		if j.ID == v.Value("job") {
			return j, nil
		}
	}
	return nil, errNoSuchJob
}

// discard ends a job if it is running, and removes it with its file.
func (js *jobs) discard(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.remove(j)
}

func (js *jobs) discardAll() {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range slices.Clone(js.all) {
		js.remove(j)
	}
}

// remove leaves a running job in the list until it has stopped, so that it still counts against the limits.
func (js *jobs) remove(j *job) {
	if j.IsRunning() {
		j.isUnwanted = true
		j.begin("Stopping")
		j.cancel()
		return
	}
	j.expiry.Stop()
	js.all = slices.DeleteFunc(js.all, func(other *job) bool { return other == j })
	if j.Package != nil {
		j.Package.remove()
	}
}
