//go:build !unix && !windows

package arena

import "errors"

func mapCode([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapCode([]byte) error { return errors.ErrUnsupported }
