package arena

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// The collector paces itself by the heap alone, so a program that drops
// regions without releasing them could map without bound before a cleanup
// runs. A new mapping therefore starts a collection when the total has doubled.
var pacing struct {
	sync.Mutex
	mapped int64 // bytes in all mapped regions
	floor  int64 // the least that mapped has been since the last collection
}

const pacingSlack = 256 << 20

func account(delta int) {
	pacing.Lock()
	defer pacing.Unlock()
	pacing.mapped += int64(delta)
	pacing.floor = min(pacing.floor, pacing.mapped)
}

func collectIfDue() {
	pacing.Lock()
	due := pacing.mapped > 2*pacing.floor+pacingSlack
	if due {
		pacing.floor = pacing.mapped
	}
	pacing.Unlock()
	if due {
		runtime.GC()
	}
}

// mappings counts the regions that are mapped.
var mappings atomic.Int32

// claimMapping reports whether a region may have a mapping, and if so counts it.
func claimMapping() bool {
	if mappings.Add(1) > maxMappings {
		returnMapping()
		return false
	}
	return true
}

func returnMapping() { mappings.Add(-1) }
