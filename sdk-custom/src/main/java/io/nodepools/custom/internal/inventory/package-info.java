/** Reads Ansible inventories and turns them into cluster specs. Not API. */
@NullMarked
package io.nodepools.custom.internal.inventory;

import org.jspecify.annotations.NullMarked;
