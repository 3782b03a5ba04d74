# CPack reads this once for each format.
if(CPACK_GENERATOR STREQUAL DEB)
  # As a real install into /usr, whose config is in /etc.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
else()
  # Archives unpack over each other, into one folder.
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
