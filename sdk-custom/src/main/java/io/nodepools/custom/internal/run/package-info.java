/** Runs playbooks, as a process or as a Job, and reads what they report. Not API. */
@NullMarked
package io.nodepools.custom.internal.run;

import org.jspecify.annotations.NullMarked;
