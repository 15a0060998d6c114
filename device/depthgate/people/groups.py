"""Groups and their weekly schedules."""

from dataclasses import dataclass

from depthgate.decision.access import Group
from depthgate.decision.schedule import Schedule
from depthgate.errors import DepthgateError, Refusal
from depthgate.people.record import MAX_ID_CHARS, checked_text, tidy
from depthgate.people.tables import Tables

LIST_MARKS = ",;|"  # they separate the groups in a spreadsheet's cell


@dataclass(frozen=True)
class Groups:
    _tables: Tables

    def all(self) -> dict[str, Group]:
        rows = self._tables.db.rows("SELECT name, schedule FROM groups ORDER BY name")
        return {name: Group(name, Schedule.parse(schedule)) for name, schedule in rows}

    def set(self, group: Group, *, actor: str) -> None:
        with self._tables.db.writing():
            self.write(group)
            self._tables.audit.record(
                "group_set", actor=actor, group=tidy(group.name), schedule=group.schedule
            )

    def write(self, group: Group) -> None:
        """Unlogged, as part of a larger change."""
        name = checked_text("group name", group.name, MAX_ID_CHARS)
        if any(mark in name for mark in LIST_MARKS):
            raise DepthgateError(f"a group's name holds none of {' '.join(LIST_MARKS)}")
        Schedule.parse(str(group.schedule))  # written out in full, it may be too long to read back
        self._tables.db.rows(
            "INSERT INTO groups VALUES (?, ?) ON CONFLICT DO UPDATE SET schedule = excluded.schedule",
            [name, str(group.schedule)],
        )

    def remove(self, name: str, *, actor: str) -> None:
        name = tidy(name)
        with self._tables.db.writing() as sql:
            # Someone in no group may enter at any time, so emptying a group must be a deliberate step.
            if members := self._tables.db.value("SELECT count(*) FROM members WHERE name = ?", [name]):
                raise Refusal(f"the group {name!r} still has members ({members}): move them out first")
            if not sql.execute("DELETE FROM groups WHERE name = ?", [name]).rowcount:
                raise DepthgateError(f"there is no group {name!r}")
            self._tables.audit.record("group_removed", actor=actor, group=name)
