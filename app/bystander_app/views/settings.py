"""Settings: change what New audit was given, until there are findings."""

import streamlit as st

from bystander_app.session import audit_name, workspace
from bystander_app.widgets.audit_settings import audit_settings
from bystander_app.widgets.text import literal

name = audit_name()
st.title(f"Settings of {literal(name)}", anchor=False)
if workspace().form(name):
    audit_settings(name)
else:
    st.info("An audit that was made in the browser can be changed here, and only until it has findings.")
