package arena

import (
	"runtime"
	"sync"
)

// The collector paces itself by the heap alone, so a program that drops
// regions without releasing them could map without bound before a cleanup
// runs. A new region therefore starts a collection when the total has doubled.
var pacing struct {
	sync.Mutex
	mapped int64 // bytes in all regions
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
